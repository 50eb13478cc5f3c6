import { Link, useNavigate } from "react-router";
import { snapshotQuery } from "../api/snapshots";
import type { Side, Snapshot } from "../api/types";
import { swapped } from "../compare/address";
import { SideLabel } from "../details/parts";
import { t } from "../i18n";
import { SIDE_LABELS } from "../lib/terms";
import { snapshotComparePath, snapshotPath, useUrl, withChanges } from "../lib/url";
import { chooseDevice } from "../replay/address";
import { NumberSelect } from "../ui/fields";
import { IconButton } from "../ui/Icon";
import { LoadedPair } from "../ui/LoadedPair";
import { SnapshotComparison } from "./SnapshotComparison";
import { Unreplayed } from "./Unreplayed";

export function SnapshotComparePage() {
  return <LoadedPair queryOf={snapshotQuery}>{(pair) => <Pair {...pair} />}</LoadedPair>;
}

function Pair(pair: Record<Side, Snapshot>) {
  const url = useUrl();
  const navigate = useNavigate();
  const { base, candidate } = pair;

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
          label={t("Device")}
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
        <IconButton icon="swap" label={t("Swap sides")} onClick={swap} />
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
