import { useInfiniteQuery } from "@tanstack/react-query";
import { useState } from "react";
import { ANALYSED } from "../api/runs";
import type { CallPair } from "../api/types";
import { MetricCells } from "../grid/MetricCells";
import { type MetricLayout, metricWidths } from "../grid/metrics";
import { indentOf, NameCell } from "../grid/NameCell";
import { count } from "../lib/format";
import { useUrl } from "../lib/url";
import { selecting } from "../selection/address";
import { type CallSource, valuesOf } from "./source";

const keyOf = (pair: CallPair | null) => `${pair?.base?.id}/${pair?.candidate?.id}`;

export function useCallLevel(source: CallSource, parent: CallPair | null) {
  return useInfiniteQuery({
    queryKey: ["calls", source.key, keyOf(parent)],
    queryFn: ({ pageParam }) => source.load(parent, pageParam),
    initialPageParam: 0,
    getNextPageParam: ({ offset, items, total }) =>
      offset + items.length < total ? offset + items.length : null,
    ...ANALYSED,
  });
}

interface LevelProps {
  source: CallSource;
  depth: number;
  layout: MetricLayout;
}

export function CallRows({ parent, ...level }: LevelProps & { parent: CallPair | null }) {
  const calls = useCallLevel(level.source, parent);
  const pairs = calls.data?.pages.flatMap(({ items }) => items) ?? [];
  const remaining = (calls.data?.pages[0]?.total ?? 0) - pairs.length;
  return (
    <>
      {pairs.map((pair) => (
        <CallRow key={keyOf(pair)} pair={pair} alone={pairs.length === 1} {...level} />
      ))}
      {(!calls.isSuccess || remaining > 0) && (
        <tr>
          <td
            className="rest"
            style={indentOf(level.depth + 1)}
            colSpan={metricWidths(level.layout).length + 1}
          >
            {calls.error?.message ??
              (calls.isFetching ? (
                "Loading…"
              ) : (
                <button className="link" onClick={() => void calls.fetchNextPage()}>
                  Show more ({count(remaining)} left)
                </button>
              ))}
          </td>
        </tr>
      )}
    </>
  );
}

/** Opening only children saves clicks, but must stop somewhere in a very deep chain. */
const AUTO_OPEN_DEPTH = 8;

function CallRow({ pair, alone, ...level }: LevelProps & { pair: CallPair; alone: boolean }) {
  const url = useUrl();
  const [open, setOpen] = useState(alone && level.depth < AUTO_OPEN_DEPTH);
  const { base, candidate, status } = pair;
  const op = (base ?? candidate)!;
  const expanded = base?.has_children || candidate?.has_children ? open : undefined;
  const row = {
    ...op,
    status,
    candidate_name: candidate && candidate.name !== op.name ? candidate.name : null,
    values: valuesOf(pair),
  };
  const select = () =>
    url.replace(selecting(null, { base_op: base?.id, candidate_op: candidate?.id }));
  return (
    <>
      <tr
        tabIndex={0}
        aria-level={level.depth + 1}
        aria-expanded={expanded}
        aria-selected={
          url.number("base_op") === base?.id && url.number("candidate_op") === candidate?.id
        }
        onClick={select}
        onDoubleClick={() => setOpen(!open)}
        onKeyDown={(event) => {
          const { key, currentTarget } = event;
          const actions: Record<string, () => void> = {
            Enter: select,
            ArrowRight: () => setOpen(true),
            ArrowLeft: () => setOpen(false),
            ArrowDown: () => (currentTarget.nextElementSibling as HTMLElement | null)?.focus(),
            ArrowUp: () => (currentTarget.previousElementSibling as HTMLElement | null)?.focus(),
          };
          if (key in actions) event.preventDefault();
          actions[key]?.();
        }}
      >
        <NameCell
          row={row}
          depth={level.depth}
          expanded={expanded}
          onToggle={() => setOpen(!open)}
          keyboardHandled
        />
        <MetricCells layout={level.layout} row={row} />
      </tr>
      {expanded && <CallRows {...level} parent={pair} depth={level.depth + 1} />}
    </>
  );
}
