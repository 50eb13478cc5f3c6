import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { curvesQuery, exportUrl, lifetimesQuery, type Source, type Span } from "../api/replays";
import type { Block, DeviceReplay } from "../api/types";
import { Chart } from "../charts/Chart";
import { count } from "../lib/format";
import { useUrl } from "../lib/url";
import { Card } from "../ui/Card";
import { Loaded } from "../ui/states";
import { covering, UNZOOMED, wholeHistory, within } from "./address";
import { BlockDetails } from "./BlockDetails";
import { LifetimesChart } from "./LifetimesChart";

interface TimelineProps {
  source: Source;
  replay: DeviceReplay;
  span: Span;
  event: number;
}

/** The curves and the block lifetimes, on one range of events. */
export function Timeline({ source, replay, span, event }: TimelineProps) {
  const url = useUrl();
  const [block, setBlock] = useState<Block>();
  const curves = useQuery(curvesQuery(source, span));
  const lifetimes = useQuery(lifetimesQuery(source, span));
  const whole = wholeHistory(replay);
  const isZoomed = Object.keys(UNZOOMED).some((key) => url.params.has(key));
  const reset = () => isZoomed && url.push(UNZOOMED);
  const choose = (chosen: number) => url.push({ event: within(whole, chosen), page: null });
  const drawn = lifetimes.data;
  const curvesHint = (
    <span className="row actions">
      Click an event, drag to zoom.
      {isZoomed && (
        <button className="link" onClick={reset}>
          Reset zoom
        </button>
      )}
      <a
        href={exportUrl(source, span)}
        download
        data-tip="The shown events, as a snapshot that PyTorch's own viewer opens."
      >
        Export range
      </a>
    </span>
  );
  const lifetimesHint =
    drawn && drawn.blocks.length < drawn.total
      ? `The largest ${count(drawn.blocks.length)} of ${count(drawn.total)}. Drag to zoom in on more.`
      : "Click a block, drag to zoom.";
  return (
    <>
      <div className="two-columns timeline">
        <Card title="Memory over events" hint={curvesHint}>
          <Chart
            figure={curves}
            marker={event}
            onPickX={choose}
            onZoom={(range) => (range ? url.push({ ...covering(whole, ...range) }) : reset())}
          />
        </Card>
        <Card title="Block lifetimes" hint={lifetimesHint}>
          <Loaded query={lifetimes} height={300}>
            {(data) => (
              <LifetimesChart
                lifetimes={data}
                low={url.number("low")}
                high={url.number("high")}
                event={event}
                chosen={block}
                onPick={setBlock}
                onReset={reset}
                onZoom={({ start, end, low, high }) =>
                  url.push({
                    ...covering(whole, start, end),
                    low: Math.floor(low),
                    high: Math.ceil(high),
                  })
                }
              />
            )}
          </Loaded>
        </Card>
      </div>
      {block && (
        <BlockDetails
          source={source}
          block={block}
          event={event}
          onClose={() => setBlock(undefined)}
        />
      )}
    </>
  );
}
