import type { Run } from "../api/types";

export function AnalysisProgress({ run }: { run: Run }) {
  return (
    <div className="progress">
      <progress aria-label="Analysis" value={run.progress} />
      <span className="hint">
        {run.status === "queued" ? "Waiting for analysis" : run.message || "Analysing"}
      </span>
    </div>
  );
}
