import type { Block, Segment } from "../api/types";
import { count, size } from "../lib/format";
import { Card } from "../ui/Card";
import { Empty } from "../ui/states";
import { colourOf } from "./colours";
import { ageOf } from "./lives";

interface SegmentBlocksProps {
  segment: Segment;
  about: string;
  event: number;
  chosen: Block | undefined;
  onPick: (block: Block) => void;
}

export function SegmentBlocks({ segment, about, event, chosen, onPick }: SegmentBlocksProps) {
  const { blocks, block_count } = segment;
  return (
    <Card title={`Segment of ${size(segment.bytes)}`} hint={about}>
      {blocks.length < block_count && (
        <p className="card-body hint">
          Only the largest {count(blocks.length)} of its {count(block_count)} blocks are listed and
          drawn.
        </p>
      )}
      {blocks.length ? (
        <div className="block-list">
          <table className="list stacks" aria-label="Blocks">
            <thead>
              <tr>
                <th>Allocated by</th>
                <th className="number">Age</th>
                <th className="number">Size</th>
              </tr>
            </thead>
            <tbody>
              {blocks.map((block) => (
                <tr key={block.address} className={block === chosen ? "ticked" : undefined}>
                  <td className="source">
                    <button
                      className="stack-toggle"
                      title={block.name}
                      onClick={() => onPick(block)}
                    >
                      <span className="swatch" style={{ background: colourOf(block.name) }} />
                      <code className="ellipsis keep-end">
                        <bdi>{block.name}</bdi>
                      </code>
                    </button>
                  </td>
                  <td className="number hint">{ageOf(block, event)}</td>
                  <td className="number">{size(block.bytes)}</td>
                </tr>
              ))}
            </tbody>
          </table>
        </div>
      ) : (
        <Empty title="This segment is all free" />
      )}
    </Card>
  );
}
