import { useQuery } from "@tanstack/react-query";
import { Link } from "react-router";
import { runsQuery } from "../api/runs";
import { t } from "../i18n";
import { comparePath } from "../lib/url";

const TAG = "example";

export function ExampleBanner() {
  const found = useQuery(runsQuery({ search: TAG, order: "asc" }));
  const [base, candidate] = found.data?.items.filter(({ tags }) => tags.includes(TAG)) ?? [];
  if (base?.status !== "ready" || candidate?.status !== "ready") return null;
  return (
    <aside className="banner">
      <div className="grow">
        <strong>{t("See what a comparison looks like")}</strong>
        <p className="hint">
          {t(
            "Two recordings of one model, before and after a change. Find out what made the difference.",
          )}
        </p>
      </div>
      <Link className="button primary" to={comparePath(base.id, candidate.id)}>
        {t("Open the example comparison")}
      </Link>
    </aside>
  );
}
