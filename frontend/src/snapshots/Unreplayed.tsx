import type { Snapshot } from "../api/types";
import { t } from "../i18n";
import { JobLink } from "../jobs/JobLink";
import { AnalysisProgress } from "../run/AnalysisProgress";
import { Failure } from "../ui/states";

/** Why a snapshot failed, or how far its replay is. */
export function Unreplayed({ snapshot }: { snapshot: Snapshot }) {
  return snapshot.status === "failed" ? (
    <Failure error={snapshot.error ?? t("The replay did not finish.")}>
      <JobLink id={snapshot.job_id} />
    </Failure>
  ) : (
    <div className="state">
      <AnalysisProgress run={snapshot} />
    </div>
  );
}
