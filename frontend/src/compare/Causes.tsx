import { useEffect, useRef } from "react";
import { Link } from "react-router";
import type { Cause, Diff } from "../api/types";
import { EvidenceSides } from "../details/EvidenceSides";
import { t } from "../i18n";
import { fromServer } from "../i18n/server";
import { duration } from "../lib/format";
import { rowName, shortModule, shortOp } from "../lib/names";
import { type Changes, useUrl } from "../lib/url";
import { onlySide } from "../optest/context";
import { LatestTests } from "../optest/LatestTests";
import { TestOpButton } from "../optest/TestButtons";
import { inView, selecting, useSelection } from "../selection/address";
import { Delta, Term } from "../ui/figures";
import { Icon } from "../ui/Icon";
import { CodeSpans } from "../ui/Notices";
import { Empty } from "../ui/states";

const SHOWN_AT_FIRST = 8;
const KINDS: Record<Cause["kind"], [label: string, meaning: string]> = {
  added: [t("added"), t("Only the candidate runs it.")],
  removed: [t("removed"), t("Only the base runs it.")],
  communication: [
    t("communication"),
    t("Collectives that compute does not hide took another time."),
  ],
  calls: [t("call count"), t("It ran more or less often.")],
  dtype: [t("dtype"), t("Its inputs have other types.")],
  shapes: [t("shapes"), t("Its inputs have other shapes.")],
  kernel_changed: [t("other kernel"), t("The op launched other kernels.")],
  kernel_time: [t("kernel time"), t("The same kernels took another time.")],
  copy: [t("copies"), t("Copies that compute does not hide took another time.")],
  host: [
    t("host"),
    t(
      "Host time that no device work hid. Host time in the tables counts the hidden part too, so it can move the other way.",
    ),
  ],
};

const VIEWS = [
  ["tree", t("Tree"), t("Show in tree")],
  ["flame", t("Flame"), t("Show in flame graph")],
  ["timeline", t("Timeline"), t("Show in timeline")],
] as const;

export const shownIn = (tab: string, node: string): Changes => inView(tab, selecting(node));

/** Names a cause in the address, by the same word when the sides are swapped. */
const keyOf = ({ node_id, kind }: Cause) => `${node_id}.${onlySide(kind) ? "only" : kind}`;

const within = (module: string, elsewhere?: boolean) =>
  elsewhere ? t("in {module} and elsewhere", { module }) : t("in {module}", { module });

/** Its module, or else the annotation or op around it. */
function Whereabouts({ cause }: { cause: Cause }) {
  const { module, enclosing, in_other_modules, in_other_places } = cause;
  const whole = module ?? (enclosing && rowName(enclosing));
  if (!whole) return null;
  const elsewhere = module ? in_other_modules : in_other_places;
  return (
    <span className="cause-module ellipsis hint" title={within(whole, elsewhere)}>
      {within(module ? shortModule(module) : shortOp(whole), elsewhere)}
    </span>
  );
}

function placeOf({ base_us, candidate_us, path, places }: Cause) {
  const values = {
    base: duration(base_us),
    candidate: duration(candidate_us),
    path: path.map((name) => rowName(name)).join(" › "),
    n: places - 1,
  };
  return places > 1
    ? t(
        "{base} → {candidate} per step, at {path} and {n, plural, one {# other place} other {# other places}}",
        values,
      )
    : t("{base} → {candidate} per step, at {path}", values);
}

export function Causes({ diff }: { diff: Diff }) {
  const url = useUrl();
  const { node } = useSelection();
  if (!diff.causes.length)
    return (
      <Empty title={t("No cause stands out")}>{t("No op differs by more than the noise.")}</Empty>
    );
  const selected = diff.causes.filter(({ node_ids }) => node && node_ids.includes(node));
  const opened = new Set([...(url.text("open")?.split(",") ?? []), ...selected.map(keyOf)]);
  const shown = diff.causes.filter(
    (cause, index) =>
      index < SHOWN_AT_FIRST || url.text("causes") === "all" || opened.has(keyOf(cause)),
  );
  function toggle(cause: Cause) {
    const keys = new Set(opened);
    if (!keys.delete(keyOf(cause))) keys.add(keyOf(cause));
    // The selection would hold it open.
    url.replace({ open: [...keys].join(","), ...(selected.includes(cause) && selecting(null)) });
  }
  const rest = shown.reduce((left, cause) => left - cause.delta_us, diff.delta_us);
  return (
    <>
      <ol className="causes">
        {shown.map((cause) => (
          <CauseItem
            key={`${cause.node_id} ${cause.kind} ${cause.detail}`}
            cause={cause}
            open={opened.has(keyOf(cause))}
            selected={selected.includes(cause)}
            scrollsIntoView={cause === selected[0]}
            onToggle={() => toggle(cause)}
          />
        ))}
      </ol>
      <div className="cause-head rest">
        <span className="cause-delta hint">{duration(rest, true)}</span>
        <span className="hint grow">
          <Term
            label={t("Everything else")}
            description={t("The difference per step less the causes listed here.")}
          />
        </span>
        {shown.length < diff.causes.length && (
          <button className="link" onClick={() => url.replace({ causes: "all" })}>
            {t("Show all {n} causes", { n: diff.causes.length })}
          </button>
        )}
      </div>
    </>
  );
}

interface CauseItemProps {
  cause: Cause;
  open: boolean;
  selected: boolean;
  scrollsIntoView: boolean;
  onToggle: () => void;
}

function CauseItem({ cause, open, selected, scrollsIntoView, onToggle }: CauseItemProps) {
  const url = useUrl();
  const item = useRef<HTMLLIElement>(null);
  useEffect(() => {
    if (scrollsIntoView) item.current?.scrollIntoView({ block: "nearest" });
  }, [scrollsIntoView]);
  const [kind, meaning] = KINDS[cause.kind];
  const only = onlySide(cause.kind);
  const cell = {
    base: cause.base_us,
    candidate: cause.candidate_us,
    delta: cause.delta_us,
    margin: cause.margin_us,
  };
  return (
    <li ref={item} aria-current={selected || undefined}>
      <div className="cause-head">
        <button className="cause-toggle" aria-expanded={open} onClick={onToggle}>
          <Icon name="chevron" />
          <span className="cause-delta">
            <Delta cell={cell} unit="us" />
          </span>
          <span className="grow">
            <span className="row">
              <code className="ellipsis" title={rowName(cause.name)}>
                {shortOp(cause.name)}
              </code>
              <Whereabouts cause={cause} />
              <span className="badge" data-tip={meaning}>
                {kind}
              </span>
            </span>
            <span className="cause-detail hint">
              <CodeSpans text={fromServer(cause.detail)} />
            </span>
          </span>
        </button>
        <div className="cause-actions">
          <span className="cause-views">
            {VIEWS.map(([tab, label, name]) => (
              <Link key={tab} aria-label={name} to={url.link(shownIn(tab, cause.node_id))}>
                {label}
              </Link>
            ))}
          </span>
          <TestOpButton row={{ id: cause.node_id, name: cause.name, only }} />
        </div>
      </div>
      <LatestTests name={cause.name} only={only} />
      {open && (
        <div className="cause-evidence stack">
          <p className="hint">{placeOf(cause)}</p>
          <EvidenceSides base={cause.base} candidate={cause.candidate} paired />
        </div>
      )}
    </li>
  );
}
