import { useState } from "react";
import { Link } from "react-router";
import type { Cause, Diff } from "../api/types";
import { EvidenceSides } from "../details/EvidenceSides";
import { duration, plural } from "../lib/format";
import { shortModule, shortOp } from "../lib/names";
import { type Changes, FRESH_VIEW, useUrl } from "../lib/url";
import { onlySide } from "../optest/context";
import { LatestTests } from "../optest/LatestTests";
import { TestOpButton } from "../optest/TestButtons";
import { Delta } from "../ui/figures";
import { Icon } from "../ui/Icon";
import { CodeSpans } from "../ui/Notices";
import { Empty } from "../ui/states";

const SHOWN_AT_FIRST = 8;
const KINDS: Record<Cause["kind"], [label: string, meaning: string]> = {
  added: ["added", "Only the candidate runs it."],
  removed: ["removed", "Only the base runs it."],
  communication: ["communication", "Collectives that compute does not hide took another time."],
  calls: ["call count", "It ran more or less often."],
  dtype: ["dtype", "Its inputs have other types."],
  shapes: ["shapes", "Its inputs have other shapes."],
  kernel_changed: ["other kernel", "The op launched other kernels."],
  kernel_time: ["kernel time", "The same kernels took another time."],
  copy: ["copies", "Copies that compute does not hide took another time."],
  host: ["host", "Host time that no device work hid."],
};

export const inTree = (node: string): Changes => ({ ...FRESH_VIEW, tab: "tree", node });

export function Causes({ diff }: { diff: Diff }) {
  const [showAll, setShowAll] = useState(false);
  if (!diff.causes.length)
    return <Empty title="No cause stands out">No op differs by more than the noise.</Empty>;
  const shown = showAll ? diff.causes : diff.causes.slice(0, SHOWN_AT_FIRST);
  const rest = shown.reduce((left, cause) => left - cause.delta_us, diff.delta_us);
  return (
    <>
      <ol className="causes">
        {shown.map((cause) => (
          <CauseItem key={`${cause.node_id} ${cause.kind} ${cause.detail}`} cause={cause} />
        ))}
      </ol>
      <div className="cause-head rest">
        <span className="cause-delta hint">{duration(rest, true)}</span>
        <span className="hint grow">Everything else</span>
        {shown.length < diff.causes.length && (
          <button className="link" onClick={() => setShowAll(true)}>
            Show all {diff.causes.length} causes
          </button>
        )}
      </div>
    </>
  );
}

function CauseItem({ cause }: { cause: Cause }) {
  const url = useUrl();
  const [open, setOpen] = useState(false);
  const [kind, meaning] = KINDS[cause.kind];
  const only = onlySide(cause.kind);
  const cell = {
    base: cause.base_us,
    candidate: cause.candidate_us,
    delta: cause.delta_us,
    margin: cause.margin_us,
  };
  return (
    <li>
      <div className="cause-head">
        <button className="cause-toggle" aria-expanded={open} onClick={() => setOpen(!open)}>
          <Icon name="chevron" />
          <span className="cause-delta">
            <Delta cell={cell} unit="us" />
          </span>
          <span className="grow">
            <span className="row">
              <code className="ellipsis" title={cause.name}>
                {shortOp(cause.name)}
              </code>
              {cause.module && (
                <span className="cause-module ellipsis hint" title={cause.module}>
                  in {shortModule(cause.module)}
                </span>
              )}
              <span className="badge" data-tip={meaning}>
                {kind}
              </span>
            </span>
            <span className="cause-detail hint">
              <CodeSpans text={cause.detail} />
            </span>
          </span>
        </button>
        <div className="cause-actions">
          <Link to={url.link(inTree(cause.node_id))}>Show in tree</Link>
          <TestOpButton row={{ id: cause.node_id, name: cause.name, only }} />
        </div>
      </div>
      <LatestTests name={cause.name} only={only} />
      {open && (
        <div className="cause-evidence stack">
          <p className="hint">
            {duration(cause.base_us)} → {duration(cause.candidate_us)} per step, at{" "}
            {cause.path.join(" › ")}
            {cause.places > 1 && ` and ${plural(cause.places - 1, "other place")}`}
          </p>
          <EvidenceSides base={cause.base} candidate={cause.candidate} paired />
        </div>
      )}
    </li>
  );
}
