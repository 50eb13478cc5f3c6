import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { snapshotsQuery } from "../api/snapshots";
import type { Snapshot } from "../api/types";
import { useAccess } from "../auth/session";
import { SIDES } from "../lib/terms";
import { snapshotComparePath } from "../lib/url";
import { MEMORY_TERMS } from "../replay/terms";
import { useTitle } from "../shell/useTitle";
import { Term } from "../ui/figures";
import { Icon } from "../ui/Icon";
import { Pager, usePaging } from "../ui/Pager";
import { PairSelection } from "../ui/PairSelection";
import { Loaded } from "../ui/states";
import { HowToRecord } from "./HowToRecord";
import { SnapshotRow } from "./SnapshotRow";
import { UploadSnapshotButton } from "./UploadSnapshotButton";

export function SnapshotsPage() {
  useTitle("Snapshots");
  const { canWrite } = useAccess();
  const snapshots = useQuery(snapshotsQuery(usePaging(50)));
  // The base, then the candidate. A third tick replaces the candidate.
  const [ticked, setTicked] = useState<Snapshot[]>([]);
  const placeOf = ({ id }: Snapshot) => ticked.findIndex((one) => one.id === id);
  const toggle = (snapshot: Snapshot) =>
    setTicked(
      placeOf(snapshot) < 0
        ? [...ticked.slice(0, 1), snapshot]
        : ticked.toSpliced(placeOf(snapshot), 1),
    );
  return (
    <Loaded query={snapshots}>
      {(page) =>
        page.total ? (
          <>
            <header className="page-head">
              <h1>Memory snapshots</h1>
              <p className="hint">
                Tick two to compare them.
                {canWrite && " Drop .pickle or .pkl files anywhere to add more."}
              </p>
            </header>
            <section className="card">
              <table className="list" aria-label="Snapshots">
                <thead>
                  <tr>
                    <th className="tick">
                      <span className="visually-hidden">Selected</span>
                    </th>
                    <th>Name</th>
                    <th>Attached to</th>
                    <th>Device</th>
                    {[
                      MEMORY_TERMS.events,
                      MEMORY_TERMS.peakAllocated,
                      MEMORY_TERMS.peakReserved,
                    ].map((term) => (
                      <th key={term.label} className="number">
                        <Term {...term} />
                      </th>
                    ))}
                    <th className="number">Uploaded</th>
                  </tr>
                </thead>
                <tbody>
                  {page.items.map((snapshot) => (
                    <SnapshotRow
                      key={snapshot.id}
                      snapshot={snapshot}
                      side={SIDES[placeOf(snapshot)]}
                      onTick={() => toggle(snapshot)}
                    />
                  ))}
                </tbody>
              </table>
              <Pager page={page} />
            </section>
            <PairSelection
              noun="snapshot"
              pathOf={snapshotComparePath}
              ticked={ticked}
              onChange={setTicked}
            />
          </>
        ) : (
          <section className="welcome">
            <Icon name="upload" />
            <h1>No memory snapshots yet</h1>
            <p className="hint">
              A snapshot shows what held the peak, and what another allocator setting would do.{" "}
              {canWrite ? "Record one, then drop it here." : "Your token cannot upload any."}
            </p>
            <UploadSnapshotButton />
            <HowToRecord />
          </section>
        )
      }
    </Loaded>
  );
}
