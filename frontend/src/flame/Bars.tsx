import { type CSSProperties, type KeyboardEvent, useEffect, useRef, useState } from "react";
import type { FlameGraph, FlameNode } from "../api/flame";
import { t } from "../i18n";
import { shortOp } from "../lib/names";
import { toneOf } from "../lib/tone";
import { describe, figureOf, MARKS, nameOf } from "./labels";
import { neighbour } from "./moves";

const LEVEL_PX = 22;
const LABELLED_WIDTH = 0.018;
const FIGURED_WIDTH = 0.09;
const elementId = (id: string) => `flame-${id}`;

interface BarsProps {
  graph: FlameGraph;
  paired: boolean;
  searching: boolean;
  selected: string | undefined;
  onSelect: (id: string) => void;
  onZoom: (id: string) => void;
}

export function Bars({ graph, paired, searching, selected, onSelect, onZoom }: BarsProps) {
  const { nodes, path, metric } = graph;
  const scroller = useRef<HTMLDivElement>(null);
  // A fold is no row of the tree, so the cursor can rest on it but the selection cannot.
  const [fold, setFold] = useState<{ id: string; selected: string | undefined }>();
  const cursorId = fold && fold.selected === selected ? fold.id : selected;
  const cursor = nodes.find(({ id }) => id === cursorId) ?? nodes[0]!;
  const largest = Math.max(...nodes.map(({ value }) => Math.abs(value.delta ?? 0)));

  // The details panel takes room as it opens, which must not hide the cursor.
  useEffect(() => {
    const bar = document.getElementById(elementId(cursor.id));
    const observer = new ResizeObserver(() => bar?.scrollIntoView({ block: "nearest" }));
    observer.observe(scroller.current!);
    return () => observer.disconnect();
  }, [cursor.id, cursor.depth]);

  function moveTo({ id, folded }: FlameNode) {
    setFold(folded ? { id, selected } : undefined);
    if (!folded) onSelect(id);
  }

  function onKeyDown(event: KeyboardEvent) {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    const [next, above] = [neighbour(nodes, cursor, event.key), path.at(-1)];
    const leavesTop = event.key === "ArrowUp" && cursor.parent === null;
    if (above && (leavesTop || event.key === "Backspace")) onZoom(above.id);
    else if (next) moveTo(next);
    else if (event.key === "Enter") onZoom(cursor.id);
    else return;
    event.preventDefault();
  }

  function draw(node: FlameNode) {
    const tone = node.folded ? "" : paired ? toneOf(node.value) : `of-${node.kind}`;
    const found = searching && (node.matches ? "found" : "passed");
    const description = describe(node, metric.unit, paired);
    const style = {
      left: `${100 * node.start}%`,
      width: `${100 * node.width}%`,
      top: node.depth * LEVEL_PX,
      "--strength": largest ? Math.sqrt(Math.abs(node.value.delta ?? 0) / largest) : 0,
    };
    return (
      <div
        key={node.id}
        id={elementId(node.id)}
        role="treeitem"
        aria-level={node.depth + 1}
        aria-selected={node.id === selected}
        aria-label={description}
        data-tip={description}
        className={["flame-bar", tone, node.folded && "fold", found, node === cursor && "cursor"]
          .filter(Boolean)
          .join(" ")}
        style={style as CSSProperties}
        // The first click may scroll the graph, so the second can land on another bar.
        onClick={({ detail }) => (detail > 1 ? onZoom(cursor.id) : moveTo(node))}
      >
        {node.width >= LABELLED_WIDTH && (
          <span className="ellipsis">
            {MARKS[node.status]} {shortOp(nameOf(node))}
          </span>
        )}
        {node.width >= FIGURED_WIDTH && <b>{figureOf(node, metric.unit)}</b>}
      </div>
    );
  }

  return (
    <div ref={scroller} className="scroller flame-scroller">
      <div
        role="tree"
        className="flame-bars"
        aria-label={t("Flame graph")}
        aria-describedby="flame-help"
        aria-activedescendant={elementId(cursor.id)}
        tabIndex={0}
        style={{ height: (Math.max(...nodes.map(({ depth }) => depth)) + 1) * LEVEL_PX }}
        onKeyDown={onKeyDown}
      >
        {nodes.filter(({ width }) => width > 0).map(draw)}
      </div>
    </div>
  );
}
