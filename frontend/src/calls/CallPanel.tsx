import { useQuery } from "@tanstack/react-query";
import { opKernelsQuery, opQuery, type RankChoice } from "../api/runs";
import type { Op, Side } from "../api/types";
import { DetailsPanel } from "../details/DetailsPanel";
import { Fact, SideBySide, StackFact } from "../details/parts";
import { count, duration } from "../lib/format";
import { useUrl } from "../lib/url";
import { Failure, Loaded } from "../ui/states";
import type { CallSource } from "./source";

interface Call {
  rank: RankChoice;
  id: number;
}

/** The details of the calls that the URL selects. */
export function CallPanel({ ranks }: { ranks: CallSource["ranks"] }) {
  const url = useUrl();
  const callOf = (side: Side): Call | undefined => {
    const [rank, id] = [ranks[side], url.number(`${side}_op`)];
    return rank && id !== undefined ? { rank, id } : undefined;
  };
  const first = callOf("base") ?? callOf("candidate");
  const op = useQuery({
    ...opQuery(first?.rank ?? ranks.base, first?.id ?? 0),
    enabled: Boolean(first),
  });
  if (!first) return null;
  return (
    <DetailsPanel
      name={op.data?.name}
      onClose={() => url.replace({ base_op: null, candidate_op: null })}
    >
      <SideBySide paired={ranks.candidate !== undefined}>
        {(side) => {
          const call = callOf(side);
          return call && <CallFacts {...call} />;
        }}
      </SideBySide>
    </DetailsPanel>
  );
}

/** The tensor arguments. */
function inputsOf({ input_shapes, input_dtypes }: Op) {
  return (input_shapes ?? []).flatMap((shape, index) => {
    const dtype = input_dtypes?.[index] ?? "";
    const dimensions = JSON.stringify(shape).replaceAll(",", ", ");
    return dimensions === "[]" && (!dtype || dtype.startsWith("Scalar"))
      ? []
      : { dimensions, dtype };
  });
}

function CallFacts({ rank, id }: Call) {
  const call = useQuery(opQuery(rank, id));
  const kernels = useQuery(opKernelsQuery(rank, id));
  const { items = [], total = 0 } = kernels.data ?? {};
  return (
    <Loaded query={call}>
      {(op) => (
        <dl className="facts">
          <Fact label="Thread">{op.thread}</Fact>
          <Fact label="Began">
            {duration(op.start_us)} into the trace{op.step !== null && `, in step ${op.step}`}
          </Fact>
          <Fact label="Module">{op.module}</Fact>
          <Fact label="Inputs">
            {inputsOf(op).map(({ dimensions, dtype }, index) => (
              <div key={index} className="entry">
                <code title={dimensions}>{dimensions}</code>
                <span className="hint">{dtype}</span>
              </div>
            ))}
          </Fact>
          {(total > 0 || kernels.error) && (
            <Fact label="Kernels">
              <Failure error={kernels.error} />
              {items.map((kernel) => (
                <div key={kernel.id} className="entry">
                  <code title={kernel.full_name}>{kernel.name}</code>
                  <span className="hint">
                    {kernel.stream !== null && `stream ${kernel.stream} · `}
                    {duration(kernel.duration_us)}
                  </span>
                </div>
              ))}
              {total > items.length && (
                <span className="hint">and {count(total - items.length)} more</span>
              )}
            </Fact>
          )}
          <StackFact frames={op.stack} />
        </dl>
      )}
    </Loaded>
  );
}
