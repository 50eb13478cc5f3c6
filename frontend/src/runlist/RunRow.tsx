import { Link } from "react-router";
import type { Run } from "../api/types";
import { SideLabel } from "../details/parts";
import { fromServer } from "../i18n/server";
import { JobLink } from "../jobs/JobLink";
import { dateTime, deviceOf, duration, MISSING, size } from "../lib/format";
import { projectPath } from "../lib/url";
import { AnalysisProgress } from "../run/AnalysisProgress";
import { RunBadges } from "../run/RunBadges";
import { type Tick, TickCell } from "../ui/ticking";

export function RunRow({ run, side, onTick }: Tick & { run: Run }) {
  return (
    <tr className={side && "ticked"}>
      <TickCell item={run} side={side} onTick={onTick} />
      <td>
        <div className="row wrap">
          <Link className="run-name" to={`/runs/${run.id}`}>
            {run.name}
          </Link>
          <span className="quiet">#{run.id}</span>
          <RunBadges run={run} />
          {side && <SideLabel side={side} />}
        </div>
      </td>
      <td>
        {run.project ? (
          <Link to={projectPath(run.project)}>{run.project}</Link>
        ) : (
          <span className="quiet">{MISSING}</span>
        )}
      </td>
      {run.status === "ready" ? (
        <>
          <td>{deviceOf(run)}</td>
          <td className="number">{duration(run.step_us)}</td>
          <td className="number">{size(run.peak_allocated_bytes)}</td>
        </>
      ) : (
        <td colSpan={3} className="unfinished">
          {run.status === "failed" ? (
            <span className="worse">
              {fromServer(run.error ?? "")} <JobLink id={run.job_id} />
            </span>
          ) : (
            <AnalysisProgress run={run} />
          )}
        </td>
      )}
      <td className="number hint">{dateTime(run.created_at)}</td>
    </tr>
  );
}
