import { Link } from "react-router";
import type { Suite } from "../api/types";
import { SideLabel } from "../details/parts";
import { t } from "../i18n";
import { dateTime } from "../lib/format";
import { suitePath } from "../lib/url";
import { type Tick, TickCell } from "../ui/ticking";
import { StageBadge } from "./badges";
import { deviceNameOf } from "./labels";
import { SuiteState } from "./SuiteState";

export function SuiteRow({ suite, side, onTick }: Tick & { suite: Suite }) {
  const { id, name, run_id } = suite;
  return (
    <tr className={side && "ticked"}>
      <TickCell item={suite} side={side} onTick={onTick} />
      <td>
        <div className="row wrap">
          <Link className="run-name" to={suitePath(id)}>
            {name}
          </Link>
          <span className="quiet">#{id}</span>
          <StageBadge suite={suite} />
          {side && <SideLabel side={side} />}
        </div>
      </td>
      <td className="unfinished">
        <SuiteState suite={suite} />
      </td>
      <td className="unfinished">{deviceNameOf(suite)}</td>
      <td className="unfinished">
        {run_id === null ? (
          suite.file_name
        ) : (
          <Link to={`/runs/${run_id}?tab=tree`}>{t("Run #{id}", { id: run_id })}</Link>
        )}
      </td>
      <td className="number hint">{dateTime(suite.created_at)}</td>
    </tr>
  );
}
