import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { segmentsQuery, type Source } from "../api/replays";
import type { Block, Segment } from "../api/types";
import { percent, size } from "../lib/format";
import { Card } from "../ui/Card";
import { Pager, usePaging } from "../ui/Pager";
import { Empty, Loaded } from "../ui/states";
import { BlockDetails } from "./BlockDetails";
import { colourOf } from "./colours";
import { ageOf, isSameBlock } from "./lives";
import { SegmentBlocks } from "./SegmentBlocks";

const PAGE_ROWS = 20;

export function SegmentMap({ source, event }: { source: Source; event: number }) {
  const segments = useQuery(segmentsQuery(source, { event, ...usePaging(PAGE_ROWS) }));
  const [chosen, setChosen] = useState<{ segment: string; block?: Block }>();
  const items = segments.data?.items ?? [];
  const open =
    items.find(({ address }) => address === chosen?.segment) ??
    items.find(({ blocks }) => blocks.length);
  const block = open?.blocks.find((one) => isSameBlock(one, chosen?.block));
  const choose = ({ address }: Segment, picked?: Block) =>
    setChosen({ segment: address, block: picked });
  return (
    <div className="two-columns tops segment-columns">
      <Card
        title="Segment map"
        hint="Largest first, each at full width. Gaps are free; stripes are pending frees."
      >
        <Loaded query={segments}>
          {(page) => (
            <>
              {!page.total && <Empty title="Nothing is reserved at this event" />}
              <ul className="segments">
                {page.items.map((segment) => (
                  <li key={segment.address} aria-current={segment === open}>
                    <button
                      className="link"
                      data-tip={describe(segment)}
                      onClick={() => choose(segment)}
                    >
                      {size(segment.bytes)}
                    </button>
                    <Bar
                      segment={segment}
                      event={event}
                      chosen={block}
                      onPick={(picked) => choose(segment, picked)}
                    />
                    <span className="hint">
                      {percent((100 * segment.active_bytes) / segment.bytes)} used
                    </span>
                  </li>
                ))}
              </ul>
              <Pager page={page} />
            </>
          )}
        </Loaded>
      </Card>
      {open && (
        <div className="stack">
          {block && (
            <BlockDetails
              source={source}
              block={block}
              event={event}
              onClose={() => choose(open)}
            />
          )}
          <SegmentBlocks
            segment={open}
            about={describe(open)}
            event={event}
            chosen={block}
            onPick={(picked) => choose(open, picked)}
          />
        </div>
      )}
    </div>
  );
}

const describe = ({ address, small, expandable, stream }: Segment) =>
  `${address}, ${expandable ? "expandable, " : ""}${small ? "small" : "large"} pool, stream ${stream}`;

interface BarProps {
  segment: Segment;
  event: number;
  chosen: Block | undefined;
  onPick: (block: Block) => void;
}

/** For the pointer only: the table beside it offers the same blocks to the keyboard. */
function Bar({ segment, event, chosen, onPick }: BarProps) {
  const share = (bytes: number) => `${(100 * bytes) / segment.bytes}%`;
  return (
    <div className="segment-bar" aria-hidden="true">
      {segment.blocks.map((block) => (
        <span
          key={block.address}
          className={`${block.pending ? "pending" : ""} ${isSameBlock(block, chosen) ? "chosen" : ""}`}
          style={{
            left: share(block.offset),
            width: share(block.bytes),
            backgroundColor: colourOf(block.name),
          }}
          data-tip={`${size(block.bytes)}, age: ${ageOf(block, event) ?? "–"}\n${block.name}`}
          onClick={() => onPick(block)}
        />
      ))}
    </div>
  );
}
