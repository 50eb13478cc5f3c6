import { useQuery } from "@tanstack/react-query";
import { SERVER, workersQuery } from "../api/workers";
import { t } from "../i18n";
import { CheckDevicesButton } from "../jobs/CheckDevicesButton";
import { useTitle } from "../shell/useTitle";
import { Loaded } from "../ui/states";
import { AddWorker } from "./AddWorker";
import { WorkerCard } from "./WorkerCard";

export function WorkersPage() {
  useTitle(t("Workers"));
  const workers = useQuery(workersQuery);
  return (
    <>
      <header className="page-head">
        <h1>{t("Workers")}</h1>
        <p className="hint grow">{t("The hosts that run jobs, one job per device at a time.")}</p>
        <CheckDevicesButton />
      </header>
      <Loaded query={workers}>
        {({ items }) => (
          <div className="two-columns">
            {items.map((worker) => (
              <WorkerCard key={worker.name} worker={worker} />
            ))}
            {items.every(({ name }) => name === SERVER) && <AddWorker />}
          </div>
        )}
      </Loaded>
    </>
  );
}
