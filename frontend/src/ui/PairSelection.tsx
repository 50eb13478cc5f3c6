import { Link } from "react-router";
import { SideLabel } from "../details/parts";
import { IconButton } from "./Icon";

interface PairSelectionProps<Item> {
  noun: string;
  /** The base, then the candidate. */
  ticked: Item[];
  pathOf: (base: number, candidate: number) => string;
  onChange: (ticked: Item[]) => void;
}

/** The bar under a list whose rows are ticked to compare two of them. */
export function PairSelection<Item extends { id: number; name: string }>({
  noun,
  ticked,
  pathOf,
  onChange,
}: PairSelectionProps<Item>) {
  const [base, candidate] = ticked;
  if (!base) return null;
  return (
    <section className="selection-bar" aria-label="Selection">
      <SideLabel side="base" />
      <span className="ellipsis">{base.name}</span>
      <IconButton icon="swap" label="Swap sides" onClick={() => onChange(ticked.toReversed())} />
      <SideLabel side="candidate" />
      <span className="grow ellipsis">
        {candidate?.name ?? <span className="hint">Tick another {noun}</span>}
      </span>
      <button onClick={() => onChange([])}>Clear</button>
      {candidate ? (
        <Link className="button primary" to={pathOf(base.id, candidate.id)}>
          Compare
        </Link>
      ) : (
        <button className="primary" disabled>
          Compare
        </button>
      )}
    </section>
  );
}
