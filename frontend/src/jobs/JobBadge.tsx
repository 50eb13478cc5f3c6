import type { Job } from "../api/types";

const TONES: Record<Job["state"], string> = {
  queued: "caution",
  running: "accent",
  succeeded: "kind",
  failed: "added",
  cancelled: "",
};

export function JobBadge({ job }: { job: Job }) {
  return (
    <>
      <span className={`badge ${TONES[job.state]}`}>{job.state}</span>
      {job.result?.ok === false && <span className="badge added">found a fault</span>}
    </>
  );
}
