import { Link } from "react-router";
import { t } from "../i18n";
import { Empty } from "../ui/states";
import { useTitle } from "./useTitle";

export function NotFoundPage() {
  useTitle(t("Not found"));
  return (
    <Empty title={t("There is no page at this address")}>
      <Link to="/">{t("Go to the runs")}</Link>
    </Empty>
  );
}
