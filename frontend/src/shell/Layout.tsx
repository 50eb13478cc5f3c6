import { useEffect } from "react";
import { Link, NavLink, Outlet, useLocation } from "react-router";
import { AccountMenu } from "../auth/AccountMenu";
import { useAccess } from "../auth/session";
import { t } from "../i18n";
import { language, switchLanguage } from "../i18n/language";
import { IconButton } from "../ui/Icon";
import { Tooltips } from "../ui/Tooltips";
import { UploadButtons } from "../upload/UploadButtons";
import { UploadProvider } from "../upload/UploadProvider";
import { toggleTheme } from "./theme";

const SECTIONS = [
  { to: "/", label: t("Runs") },
  { to: "/snapshots", label: t("Snapshots") },
  { to: "/suites", label: t("Op tests") },
  { to: "/projects", label: t("Projects") },
  { to: "/jobs", label: t("Jobs") },
  { to: "/workers", label: t("Workers") },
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
        <nav aria-label={t("Sections")}>
          {SECTIONS.map(({ to, label }) => (
            <NavLink key={to} to={to}>
              {label}
            </NavLink>
          ))}
          {hasTokens && <NavLink to="/tokens">{t("Tokens")}</NavLink>}
          <a href="/docs">API</a>
        </nav>
        <UploadButtons />
        <AccountMenu />
        {/* Named in the language that it leads to, for those who cannot read this one. */}
        <button
          className="icon-button language"
          lang={language === "zh" ? "en" : "zh-CN"}
          onClick={switchLanguage}
        >
          {language === "zh" ? "English" : "中文"}
        </button>
        <IconButton icon="theme" label={t("Switch theme")} onClick={toggleTheme} />
      </header>
      <main key={pathname} className="stack">
        <Outlet />
      </main>
      <Tooltips />
    </UploadProvider>
  );
}
