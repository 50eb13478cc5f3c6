import { useEffect } from "react";
import { Link, NavLink, Outlet, useLocation } from "react-router";
import { AccountMenu } from "../auth/AccountMenu";
import { useAccess } from "../auth/session";
import { IconButton } from "../ui/Icon";
import { Tooltips } from "../ui/Tooltips";
import { UploadButtons } from "../upload/UploadButtons";
import { UploadProvider } from "../upload/UploadProvider";
import { toggleTheme } from "./theme";

const SECTIONS = [
  { to: "/", label: "Runs" },
  { to: "/snapshots", label: "Snapshots" },
  { to: "/suites", label: "Op tests" },
  { to: "/projects", label: "Projects" },
  { to: "/jobs", label: "Jobs" },
  { to: "/workers", label: "Workers" },
];

export function Layout() {
  const { pathname } = useLocation();
  const { hasTokens } = useAccess();
  useEffect(() => {
    scrollTo(0, 0);
  }, [pathname]);
  return (
    <UploadProvider>
      <header className="top-bar">
        <Link to="/" className="brand">
          <img src="/favicon.svg" alt="" width={22} height={22} />
          opdiff
        </Link>
        <nav aria-label="Sections">
          {SECTIONS.map(({ to, label }) => (
            <NavLink key={to} to={to}>
              {label}
            </NavLink>
          ))}
          {hasTokens && <NavLink to="/tokens">Tokens</NavLink>}
          <a href="/docs">API</a>
        </nav>
        <UploadButtons />
        <AccountMenu />
        <IconButton icon="theme" label="Switch theme" onClick={toggleTheme} />
      </header>
      <main key={pathname} className="stack">
        <Outlet />
      </main>
      <Tooltips />
    </UploadProvider>
  );
}
