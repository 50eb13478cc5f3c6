import type { KeyboardEvent, ReactNode } from "react";
import { Link } from "react-router";
import { FRESH_VIEW, useUrl } from "../lib/url";

export interface Tab {
  id: string;
  label: string;
  content: ReactNode;
}

function moveWithArrows({ key, currentTarget }: KeyboardEvent<HTMLElement>) {
  const next =
    key === "ArrowRight"
      ? currentTarget.nextElementSibling
      : key === "ArrowLeft"
        ? currentTarget.previousElementSibling
        : null;
  if (next instanceof HTMLElement) {
    next.focus();
    next.click();
  }
}

interface TabsProps {
  tabs: Tab[];
  actions?: ReactNode;
  /** Stays while the tabs change. */
  details?: ReactNode;
}

/** The URL's `tab` chooses the panel; the first is the default. */
export function Tabs({ tabs, actions, details }: TabsProps) {
  const url = useUrl();
  const active = tabs.find(({ id }) => id === url.text("tab")) ?? tabs[0];
  return (
    <>
      <div className="tab-bar">
        <div role="tablist" aria-label="Views">
          {tabs.map((tab, index) => (
            <Link
              key={tab.id}
              role="tab"
              aria-selected={tab === active}
              tabIndex={tab === active ? 0 : -1}
              to={url.link({ ...FRESH_VIEW, tab: index ? tab.id : null })}
              onKeyDown={moveWithArrows}
            >
              {tab.label}
            </Link>
          ))}
        </div>
        <div className="row">{actions}</div>
      </div>
      <div className="stack views">
        <div key={active?.id} role="tabpanel" aria-label={active?.label} className="stack">
          {active?.content}
        </div>
        {details}
      </div>
    </>
  );
}
