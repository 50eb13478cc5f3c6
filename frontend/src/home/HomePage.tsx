import { useQuery } from "@tanstack/react-query";
import { runsQuery } from "../api/runs";
import { useAccess } from "../auth/session";
import { t } from "../i18n";
import { RunList } from "../runlist/RunList";
import { useTitle } from "../shell/useTitle";
import { Icon } from "../ui/Icon";
import { Empty, Loaded } from "../ui/states";
import { UploadButtons } from "../upload/UploadButtons";
import { ExampleBanner } from "./ExampleBanner";

const RECORDING = `with torch.profiler.profile(record_shapes=True, profile_memory=True) as prof:
    for batch in batches:
        train_step(batch)
        prof.step()
prof.export_chrome_trace("before.json.gz")`;

export function HomePage() {
  useTitle(t("Runs"));
  const { canWrite } = useAccess();
  const anyRun = useQuery(runsQuery({ limit: 1 }));
  return (
    <Loaded query={anyRun}>
      {({ total }) =>
        total ? (
          <>
            <header className="page-head">
              <h1>{t("Runs")}</h1>
              <p className="hint">
                {canWrite
                  ? t(
                      "Tick two runs to compare them. Drop profiles or folders anywhere to add more.",
                    )
                  : t("Tick two runs to compare them.")}
              </p>
            </header>
            <ExampleBanner />
            <RunList />
          </>
        ) : !canWrite ? (
          <Empty title={t("No runs yet")}>
            {t("Your token can only read, so it cannot upload any.")}
          </Empty>
        ) : (
          <section className="welcome">
            <Icon name="upload" />
            <h1>{t("Drop two profiles to see what changed, and why")}</h1>
            <p className="hint">
              {t(
                "Traces from torch.profiler on NVIDIA, AMD or CPU, and Ascend exports, as files, archives or folders.",
              )}
            </p>
            <UploadButtons />
            <pre>{RECORDING}</pre>
          </section>
        )
      }
    </Loaded>
  );
}
