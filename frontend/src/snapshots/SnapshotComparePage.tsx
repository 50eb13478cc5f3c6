import { useQuery } from "@tanstack/react-query";
import { Link, useNavigate, useParams } from "react-router";
import { snapshotQuery } from "../api/snapshots";
import type { Side, Snapshot } from "../api/types";
import { swapped } from "../compare/address";
import { SideLabel } from "../details/parts";
import { SIDE_LABELS, SIDES } from "../lib/terms";
import { snapshotComparePath, snapshotPath, useUrl, withChanges } from "../lib/url";
import { chooseDevice } from "../replay/address";
import { NotFoundPage } from "../shell/NotFoundPage";
import { useTitle } from "../shell/useTitle";
import { NumberSelect } from "../ui/fields";
import { IconButton } from "../ui/Icon";
import { Loaded } from "../ui/states";
import { SnapshotComparison } from "./SnapshotComparison";
import { Unreplayed } from "./Unreplayed";

export function SnapshotComparePage() {
  const params = useParams();
  const ids = { base: Number(params.base), candidate: Number(params.candidate) };
  return SIDES.every((side) => Number.isInteger(ids[side])) ? (
    <KnownPair {...ids} />
  ) : (
    <NotFoundPage />
  );
}

function KnownPair(ids: Record<Side, number>) {
  const first = useQuery(snapshotQuery(ids.base));
  const second = useQuery(snapshotQuery(ids.candidate));
  return (
    <Loaded query={first}>
      {(base) => (
        <Loaded query={second}>{(candidate) => <Pair base={base} candidate={candidate} />}</Loaded>
      )}
    </Loaded>
  );
}

function Pair(pair: Record<Side, Snapshot>) {
  const url = useUrl();
  const navigate = useNavigate();
  const { base, candidate } = pair;
  useTitle(`${base.name} vs ${candidate.name}`);
  const unready = [base, candidate].find(({ status }) => status !== "ready");
  const sourceOf = (side: Side) => ({
    id: pair[side].id,
    device: chooseDevice(pair[side].devices, url.number(`${side}_device`))?.device,
  });
  const heading = (side: Side) => {
    const { id, name, devices } = pair[side];
    const { device } = sourceOf(side);
    return (
      <div className="row side">
        <SideLabel side={side} />
        <Link className="run-name ellipsis" title={name} to={snapshotPath(id, { device })}>
          {name}
        </Link>
        <NumberSelect
          label="Device"
          owner={SIDE_LABELS[side]}
          options={devices.map((one) => one.device)}
          value={device}
          onChange={(chosen) => url.push({ [`${side}_device`]: chosen, peak_page: null })}
        />
      </div>
    );
  };
  const swap = () =>
    void navigate(
      snapshotComparePath(candidate.id, base.id) + withChanges(swapped(url.params), {}),
    );
  return (
    <>
      <header className="row sides-bar">
        {heading("base")}
        <IconButton icon="swap" label="Swap sides" onClick={swap} />
        {heading("candidate")}
      </header>
      {unready ? (
        <Unreplayed snapshot={unready} />
      ) : (
        <SnapshotComparison base={sourceOf("base")} candidate={sourceOf("candidate")} />
      )}
    </>
  );
}
