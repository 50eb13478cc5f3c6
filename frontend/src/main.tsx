import { QueryClient, QueryClientProvider } from "@tanstack/react-query";
import { StrictMode } from "react";
import { createRoot } from "react-dom/client";
import { BrowserRouter, Route, Routes } from "react-router";
import { SessionGate } from "./auth/SessionGate";
import { ComparePage } from "./compare/ComparePage";
import { HomePage } from "./home/HomePage";
import { language } from "./i18n/language";
import { JobPage } from "./jobs/JobPage";
import { JobsPage } from "./jobs/JobsPage";
import { SuiteComparePage } from "./optest/SuiteComparePage";
import { SuitePage } from "./optest/SuitePage";
import { SuitesPage } from "./optest/SuitesPage";
import { ProjectPage } from "./projects/ProjectPage";
import { ProjectsPage } from "./projects/ProjectsPage";
import { RunPage } from "./run/RunPage";
import { Layout } from "./shell/Layout";
import { NotFoundPage } from "./shell/NotFoundPage";
import { SnapshotComparePage } from "./snapshots/SnapshotComparePage";
import { SnapshotPage } from "./snapshots/SnapshotPage";
import { SnapshotsPage } from "./snapshots/SnapshotsPage";
import { TokensPage } from "./tokens/TokensPage";
import { WorkersPage } from "./workers/WorkersPage";
import "./styles/index.css";

document.documentElement.lang = language === "zh" ? "zh-CN" : "en";

const queryClient = new QueryClient({
  defaultOptions: {
    // The server is often on this machine, so it can answer while the browser is "offline".
    queries: { retry: false, networkMode: "always" },
    mutations: { networkMode: "always" },
  },
});

createRoot(document.getElementById("root")!).render(
  <StrictMode>
    <QueryClientProvider client={queryClient}>
      {/* Controls show the URL's state, so they must follow it at once. */}
      <BrowserRouter useTransitions={false}>
        <SessionGate>
          <Routes>
            <Route element={<Layout />}>
              <Route index element={<HomePage />} />
              <Route path="runs/:id" element={<RunPage />} />
              <Route path="compare/:base/:candidate" element={<ComparePage />} />
              <Route path="snapshots" element={<SnapshotsPage />} />
              <Route path="snapshots/:id" element={<SnapshotPage />} />
              <Route path="snapshots/:base/compare/:candidate" element={<SnapshotComparePage />} />
              <Route path="suites" element={<SuitesPage />} />
              <Route path="suites/:id" element={<SuitePage />} />
              <Route path="suites/:base/compare/:candidate" element={<SuiteComparePage />} />
              <Route path="projects" element={<ProjectsPage />} />
              <Route path="projects/:name" element={<ProjectPage />} />
              <Route path="jobs" element={<JobsPage />} />
              <Route path="jobs/:id" element={<JobPage />} />
              <Route path="workers" element={<WorkersPage />} />
              <Route path="tokens" element={<TokensPage />} />
              <Route path="*" element={<NotFoundPage />} />
            </Route>
          </Routes>
        </SessionGate>
      </BrowserRouter>
    </QueryClientProvider>
  </StrictMode>,
);
