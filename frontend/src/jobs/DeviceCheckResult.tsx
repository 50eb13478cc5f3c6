import type { Host } from "../api/types";
import { Fact } from "../details/parts";
import { count, MISSING, size } from "../lib/format";
import { Card } from "../ui/Card";
import { Warnings } from "../ui/Notices";
import { HostFacts } from "../workers/HostFacts";

interface DeviceCheck {
  ok: boolean;
  host: Host;
  checks: {
    device: string;
    ok: boolean;
    library: string | null;
    repeats: number;
    message: string;
  }[];
  unchecked: string[];
}

/** The API leaves a result's shape open, and a worker may be of another version. */
export function isDeviceCheck(result: object): result is DeviceCheck {
  const { host, checks, unchecked } = result as Partial<DeviceCheck>;
  const lists = [checks, unchecked, host?.devices, host?.problems];
  return lists.every(Array.isArray) && Boolean(host?.versions);
}

export function DeviceCheckResult({ result }: { result: DeviceCheck }) {
  const { ok, host, checks, unchecked } = result;
  return (
    <Card title="Result" hint={ok ? "Every checked device works." : "A device failed its check."}>
      <dl className="facts card-body">
        <HostFacts host={host} />
        <Fact label="Not checked">{unchecked.join(", ")}</Fact>
      </dl>
      <Warnings texts={host.problems} />
      <table className="list" aria-label="Checks">
        <thead>
          <tr>
            <th>Device</th>
            <th>Name</th>
            <th className="number">Memory</th>
            <th>Outcome</th>
            <th>Library</th>
            <th className="number">Repeats</th>
          </tr>
        </thead>
        <tbody>
          {checks.map((check) => {
            const device = host.devices.find(({ id }) => id === check.device);
            return (
              <tr key={check.device}>
                <td className="mono">{check.device}</td>
                <td>{device?.name ?? MISSING}</td>
                <td className="number">{size(device?.memory_bytes)}</td>
                <td className="unfinished">
                  <div className="row">
                    <span className={`badge ${check.ok ? "kind" : "added"}`}>
                      {check.ok ? "passed" : "failed"}
                    </span>
                    {check.message}
                  </div>
                </td>
                <td>{check.library ?? MISSING}</td>
                <td className="number">{count(check.repeats)}</td>
              </tr>
            );
          })}
        </tbody>
      </table>
    </Card>
  );
}
