import { useQuery, type UseQueryResult } from "@tanstack/react-query";
import { useEffect, useEffectEvent, useRef } from "react";
import type { Figure } from "../api/types";
import { useTheme } from "../shell/theme";
import { Empty, Loaded } from "../ui/states";
import { draw, loadPlotly, type Plotly } from "./plotly";

const USUAL_HEIGHT = 190;

interface ChartProps {
  figure: UseQueryResult<Figure>;
  /** Gets the `customdata` of a clicked point. */
  onPick?: (customdata: unknown) => void;
  whenEmpty?: string;
}

export function Chart({ figure, onPick, whenEmpty }: ChartProps) {
  const library = useQuery({
    queryKey: ["plotly"],
    queryFn: loadPlotly,
    staleTime: "static",
    gcTime: Infinity,
  });
  return (
    <div className="chart">
      <Loaded query={figure} height={USUAL_HEIGHT}>
        {(data) =>
          data.data.length ? (
            <Loaded query={library} height={Number(data.layout.height)}>
              {(plotly) => <Plot plotly={plotly} figure={data} onPick={onPick} />}
            </Loaded>
          ) : (
            <Empty title="Nothing recorded">{whenEmpty}</Empty>
          )
        }
      </Loaded>
    </div>
  );
}

function Plot({
  plotly,
  figure,
  onPick,
}: {
  plotly: Plotly;
  figure: Figure;
  onPick: ChartProps["onPick"];
}) {
  const root = useRef<HTMLDivElement>(null);
  const theme = useTheme();
  const pick = useEffectEvent((customdata: unknown) => onPick?.(customdata));
  useEffect(() => {
    // Plotly finishes drawing in later ticks, so each drawing has an element of its own.
    const element = root.current!.appendChild(document.createElement("div"));
    const drawn = draw(plotly, element, figure, theme).then((plot) =>
      plot.on("plotly_click", ({ points }) => pick(points[0]?.customdata)),
    );
    return () => {
      element.remove();
      void drawn.then(() => plotly.purge(element));
    };
  }, [plotly, figure, theme]);
  return (
    <div
      ref={root}
      className={onPick && "clickable"}
      style={{ height: Number(figure.layout.height) }}
    />
  );
}
