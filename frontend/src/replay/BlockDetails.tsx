import { useQuery } from "@tanstack/react-query";
import { Link } from "react-router";
import { type Source, stackQuery } from "../api/replays";
import type { Block } from "../api/types";
import { Fact } from "../details/parts";
import { count, size } from "../lib/format";
import { useUrl } from "../lib/url";
import { IconButton } from "../ui/Icon";
import { Loaded } from "../ui/states";
import { Frames } from "./Frames";
import { ageOf } from "./lives";
import { eventName } from "./terms";

interface BlockDetailsProps {
  source: Source;
  block: Block;
  event: number;
  onClose: () => void;
}

export function BlockDetails({ source, block, event, onClose }: BlockDetailsProps) {
  const url = useUrl();
  const stack = useQuery(stackQuery(source, block.stack_id));
  const linkTo = (at: number) => (
    <Link to={url.link({ event: at, page: null })}>at {eventName(at)}</Link>
  );
  return (
    <section className="card block-details" aria-label="Block">
      <header className="row">
        <h2 className="grow">
          Block of {size(block.bytes)} at <code>{block.address}</code>
        </h2>
        {block.pending && <span className="badge caution">free pending</span>}
        <IconButton icon="close" label="Close the block" onClick={onClose} />
      </header>
      <dl className="facts">
        <Fact label="Size">{`${count(block.bytes)} B, for a request of ${count(block.requested_bytes)} B`}</Fact>
        <Fact label="Allocated">
          {block.born === null ? "before the history" : linkTo(block.born)}
        </Fact>
        <Fact label="Freed">{block.died === null ? "never" : linkTo(block.died)}</Fact>
        <Fact label="Age">{ageOf(block, event)}</Fact>
      </dl>
      <Loaded query={stack} height={60}>
        {(data) => <Frames {...data} />}
      </Loaded>
    </section>
  );
}
