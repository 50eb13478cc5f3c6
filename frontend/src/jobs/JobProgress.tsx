import type { Job } from "../api/types";
import { CodeSpans } from "../ui/Notices";

/** What a queued job waits for, or how far a running one is. Nothing once it has ended. */
export function JobProgress({ job }: { job: Job }) {
  if (job.state === "queued")
    return (
      <span className="hint">
        Waiting for: <CodeSpans text={job.waiting_for ?? "Its turn."} />
      </span>
    );
  if (job.state !== "running") return null;
  return (
    <div className="progress">
      <progress aria-label="Progress" value={job.progress} />
      <span className="hint">{job.message || "Starting"}</span>
    </div>
  );
}
