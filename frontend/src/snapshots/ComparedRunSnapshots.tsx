import { useQuery } from "@tanstack/react-query";
import { Link } from "react-router";
import { snapshotsQuery } from "../api/snapshots";
import type { Diff, Side } from "../api/types";
import { SideLabel } from "../details/parts";
import { snapshotComparePath, snapshotPath, useUrl } from "../lib/url";
import { Failure } from "../ui/states";
import { SnapshotComparison } from "./SnapshotComparison";

/** The snapshot of a side's first run: the chosen rank's, else one without a rank, else any. */
function useSnapshotOf(diff: Diff, side: Side) {
  const run = diff[`${side}_runs`][0]!;
  const rank = useUrl().number(`${side}_rank`) ?? run.detected?.ranks[0];
  const { data, error } = useQuery(snapshotsQuery({ run_id: run.id, limit: 200 }));
  const ready = data?.items.filter(({ status }) => status === "ready") ?? [];
  const snapshot =
    ready.find((one) => one.rank === rank) ?? ready.find((one) => one.rank === null) ?? ready[0];
  return { side, run, snapshot, error, isKnown: Boolean(data) };
}

export function ComparedRunSnapshots({ diff }: { diff: Diff }) {
  const sides = [useSnapshotOf(diff, "base"), useSnapshotOf(diff, "candidate")] as const;
  const [{ snapshot: base }, { snapshot: candidate }] = sides;
  if (sides.some(({ isKnown }) => !isKnown))
    return <Failure error={sides[0].error ?? sides[1].error} />;
  if (!base || !candidate)
    return (
      <p className="hint">
        To see the peak&apos;s difference by source line, attach a memory snapshot to{" "}
        {sides
          .filter(({ snapshot }) => !snapshot)
          .map(({ side, run }, index) => (
            <span key={side}>
              {index > 0 && " and to "}
              <Link to={`/runs/${run.id}?tab=snapshots`}>the {side}</Link>
            </span>
          ))}
        .
      </p>
    );
  return (
    <section className="stack" aria-label="Memory snapshots">
      <header className="row sides-bar">
        <h2>Memory snapshots</h2>
        {sides.map(
          ({ side, snapshot }) =>
            snapshot && (
              <div key={side} className="row side">
                <SideLabel side={side} />
                <Link className="ellipsis" to={snapshotPath(snapshot.id)}>
                  {snapshot.name}
                </Link>
                {snapshot.rank !== null && <span className="badge">rank {snapshot.rank}</span>}
              </div>
            ),
        )}
        <span className="grow" />
        <Link to={snapshotComparePath(base.id, candidate.id)}>Open on its own page</Link>
      </header>
      <SnapshotComparison base={{ id: base.id }} candidate={{ id: candidate.id }} />
    </section>
  );
}
