import type { Host } from "../api/types";
import { Fact } from "../details/parts";

/** Rows for a `facts` list. */
export function HostFacts({ host }: { host: Host }) {
  return (
    <>
      <Fact label="Host">{host.hostname}</Fact>
      <Fact label="Platform">{host.platform}</Fact>
      <Fact label="Versions">
        {Object.entries(host.versions)
          .map((entry) => entry.join(" "))
          .join(", ")}
      </Fact>
    </>
  );
}
