import type { Host } from "../api/types";
import { Fact } from "../details/parts";
import { t } from "../i18n";

/** Rows for a `facts` list. */
export function HostFacts({ host }: { host: Host }) {
  return (
    <>
      <Fact label={t("Host")}>{host.hostname}</Fact>
      <Fact label={t("Platform")}>{host.platform}</Fact>
      <Fact label={t("Versions")}>
        {Object.entries(host.versions)
          .map((entry) => entry.join(" "))
          .join(", ")}
      </Fact>
    </>
  );
}
