import { Link } from "react-router";
import type { Snapshot } from "../api/types";

export function RunLink({ snapshot: { run_id, rank } }: { snapshot: Snapshot }) {
  return (
    <Link to={`/runs/${run_id}?tab=snapshots`}>
      Run #{run_id}
      {rank !== null && `, rank ${rank}`}
    </Link>
  );
}
