import { useQuery } from "@tanstack/react-query";
import {
  type PointerEvent,
  useEffect,
  useEffectEvent,
  useLayoutEffect,
  useRef,
  useState,
} from "react";
import { criticalPathQuery } from "@/shared/api/predictions";
import { windowQuery } from "@/shared/api/timelines";
import type { Outline, Places, Side } from "@/shared/api/types";
import type { Subject } from "@/shared/api/views";
import { t } from "@/shared/i18n";
import { useTheme } from "@/shared/lib/theme";
import { useSize } from "@/shared/lib/useSize";
import { useUrl } from "@/shared/routing/url";
import { Failure } from "@/shared/ui/states";
import { selecting } from "@/views/selected/address";
import { draw, hitAt, type Scene } from "./drawing";
import { type Hover, HoverCard } from "./HoverCard";
import { LANE_HEIGHT, lanesNear, layOut, scrolled } from "./layout";
import { windowAround } from "./range";
import { TrackLabels } from "./TrackLabels";
import { useGestures } from "./useGestures";
import type { ViewportControl } from "./useViewport";

/** This matches timeline.css. */
const LABELS_WIDTH = 140;

interface SidePaneProps {
  subject: Subject;
  side: Side;
  outline: Outline;
  viewport: ViewportControl;
  places: Places | undefined;
  /** The selection is being looked up, and may move the viewport. */
  waiting: boolean;
  fullMemory: number;
}

/** One run's tracks. The canvas stays put while their labels scroll, and draws what they show. */
export function SidePane(props: SidePaneProps) {
  const { subject, side, outline, viewport, places, waiting, fullMemory } = props;
  // The row that the server found, since the address may name one that these steps lack.
  const [place, node] = [places?.[side], places?.node_id ?? undefined];
  const url = useUrl();
  const scroller = useRef<HTMLDivElement>(null);
  const canvas = useRef<HTMLCanvasElement>(null);
  const { width: fullWidth, height } = useSize(scroller);
  const width = Math.max(fullWidth - LABELS_WIDTH, 0);
  const [scrollTop, setScrollTop] = useState(0);
  const [hover, setHover] = useState<Hover>();

  const collapsed = url.text(`${side}_folded`)?.split(",").map(Number) ?? [];
  const resting = layOut(outline, collapsed);
  const layout = scrolled(resting, scrollTop, height);
  const anchor = viewport.anchors[side]!;
  const range = { from: viewport.range.from + anchor, to: viewport.range.to + anchor };
  const lane = lanesNear(resting, scrollTop, height);
  const blocks = useQuery({
    ...windowQuery(subject, { side, lane, node, ...windowAround(range, width) }),
    enabled: width > 0 && !waiting,
  });
  const showsPath = url.text("path") === "critical";
  const path = useQuery({
    ...criticalPathQuery(subject, { side, ...windowAround(range, width) }),
    enabled: showsPath && width > 0 && !waiting,
  });
  const scene: Scene = {
    ...{ outline, layout, range, anchor, place, width, height, scrollTop, fullMemory },
    blocks: blocks.data,
    criticalPath: showsPath ? path.data?.tracks : undefined,
    byDifference: url.text("colour") === "difference",
    theme: useTheme(),
  };
  // Before the browser paints, so that the canvas never lags behind its labels.
  useLayoutEffect(() => draw(canvas.current!, scene));

  const reveal = useEffectEvent((hostLane: number) => {
    const top = resting.lanes.get(hostLane) ?? 0;
    const isHidden = !layout.lanes.has(hostLane) || top < scrollTop;
    if (isHidden || top + LANE_HEIGHT > scrollTop + height)
      scroller.current!.scrollTo(0, top + 2 * LANE_HEIGHT - height);
  });
  const hostLane = height > 0 ? place?.host?.lane : undefined;
  useEffect(() => {
    if (hostLane != null) reveal(hostLane);
  }, [hostLane]);

  const gestures = useGestures(canvas, scroller, viewport, (x, y) => {
    const hit = hitAt(scene, x, y);
    if (!hit?.lane) return viewport.staying(selecting(null));
    const { kernel_id, op_id } = hit.lane;
    const call = kernel_id
      ? { [`${side}_kernel`]: kernel_id[hit.index] }
      : { [`${side}_op`]: op_id[hit.index] };
    viewport.staying(selecting(hit.label.node_id, call));
  });
  function onPointerMove(event: PointerEvent) {
    const { offsetX, offsetY, clientX, clientY } = event.nativeEvent;
    const hit = gestures.follow(event) ? undefined : hitAt(scene, offsetX, offsetY);
    setHover(hit && { hit, clientX, clientY });
  }
  function toggleTrack(first: number) {
    const others = collapsed.filter((other) => other !== first);
    const now = others.length < collapsed.length ? others : [...others, first];
    url.replace({ [`${side}_folded`]: now.join(",") });
  }

  return (
    <>
      <Failure error={blocks.error ?? (showsPath ? path.error : null)} />
      <div
        ref={scroller}
        className="tracks"
        tabIndex={0}
        role="group"
        aria-label={t("Tracks")}
        data-loading={blocks.isPending || blocks.isFetching || path.isFetching}
        onScroll={({ currentTarget }) => setScrollTop(currentTarget.scrollTop)}
      >
        <TrackLabels outline={outline} layout={layout} onToggle={toggleTrack} />
        <canvas
          ref={canvas}
          role="img"
          aria-label={t("Events over time. The Calls view lists them as text.")}
          style={{ width, height }}
          onPointerDown={(event) => gestures.start(event)}
          onPointerMove={onPointerMove}
          onPointerUp={(event) => gestures.end(event)}
          onPointerCancel={(event) => gestures.end(event)}
          onPointerLeave={() => setHover(undefined)}
          onWheel={() => setHover(undefined)}
        />
      </div>
      {hover && <HoverCard {...hover} paired={subject.kind === "comparison"} />}
    </>
  );
}
