import type { Run } from "../api/types";
import { plural } from "../lib/format";

const SHORT_COMMIT = 8;

export function RunBadges({ run }: { run: Run }) {
  const { warnings = [], ranks = [] } = run.detected ?? {};
  const revision = [run.git_branch, run.git_commit?.slice(0, SHORT_COMMIT)]
    .filter(Boolean)
    .join(" @ ");
  return (
    <>
      {run.status === "failed" && <span className="badge added">failed</span>}
      {run.is_baseline && (
        <span className="badge accent" data-tip="The pinned baseline of its project.">
          baseline
        </span>
      )}
      {ranks.length > 1 && <span className="badge kind">{plural(ranks.length, "rank")}</span>}
      {warnings.length > 0 && (
        <span className="badge caution" tabIndex={0} data-tip={warnings.slice(0, 3).join("\n\n")}>
          {plural(warnings.length, "warning")}
        </span>
      )}
      {run.tags.map((tag) => (
        <span key={tag} className="badge">
          {tag}
        </span>
      ))}
      {revision && <code className="hint">{revision}</code>}
    </>
  );
}
