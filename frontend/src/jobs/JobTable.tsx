import { Link } from "react-router";
import type { Job } from "../api/types";
import { dateTime, elapsed, MISSING } from "../lib/format";
import { JobBadge } from "./JobBadge";
import { JobProgress } from "./JobProgress";
import { JobSnapshotLink } from "./JobSnapshotLink";
import { JobSuiteLink } from "./JobSuiteLink";
import { kindLabel, placeOf, secondsTaken } from "./labels";

export function JobTable({ jobs }: { jobs: Job[] }) {
  return (
    <table className="list" aria-label="Jobs">
      <thead>
        <tr>
          <th>Job</th>
          <th>State</th>
          <th>Target</th>
          <th>Worker</th>
          <th className="number">Took</th>
          <th className="number">Created</th>
        </tr>
      </thead>
      <tbody>
        {jobs.map((job) => (
          <tr key={job.id}>
            <td>
              <div className="row wrap">
                <Link className="run-name" to={`/jobs/${job.id}`}>
                  {kindLabel(job.kind)}
                  {job.file_name && ` of ${job.file_name}`}
                </Link>
                <span className="quiet">#{job.id}</span>
                <JobSnapshotLink job={job} />
                <JobSuiteLink job={job} />
              </div>
            </td>
            <td className="unfinished">
              <div className="row">
                <JobBadge job={job} />
                <JobProgress job={job} />
                {job.state === "failed" && <span className="worse ellipsis">{job.error}</span>}
              </div>
            </td>
            <td>{job.target}</td>
            <td>{placeOf(job) || MISSING}</td>
            <td className="number">{elapsed(secondsTaken(job))}</td>
            <td className="number hint">{dateTime(job.created_at)}</td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}
