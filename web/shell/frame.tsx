/** The bar above every page. */
import { useMutation } from '@tanstack/react-query';
import { Keyboard, LogOut, Monitor, Moon, Sun } from 'lucide-react';
import { useState } from 'react';
import { Link, NavLink, Outlet, ScrollRestoration, useLocation } from 'react-router';
import { useMay } from '../api/rights.ts';
import { endSession, tenantOf, useViewer } from '../api/session.ts';
import { IconButton } from '../parts/buttons.tsx';
import { Failure } from '../parts/states.tsx';
import { Person } from './person.tsx';
import { SEARCH_PATH, SearchBox } from './search-box.tsx';
import { SECTIONS } from './sections.ts';
import { Shortcuts, useGlobalKeys } from './shortcuts.tsx';
import { applyTheme, savedTheme, THEMES } from './theme.ts';

const THEME_ICONS = { system: Monitor, light: Sun, dark: Moon };

function ThemeButton() {
  const [theme, setTheme] = useState(savedTheme);
  const next = THEMES[THEMES.indexOf(theme) + 1] ?? THEMES[0];
  return (
    <IconButton
      icon={THEME_ICONS[theme]}
      label={`Theme: ${theme}. Switch to ${next}`}
      onClick={() => {
        applyTheme(next);
        setTheme(next);
      }}
    />
  );
}

export function Frame({ linkError }: { linkError: Error | null }) {
  const viewer = useViewer();
  const { pathname, key } = useLocation();
  const [firstPage] = useState(key);
  const [helping, setHelping] = useState(false);
  const signOut = useMutation({ mutationFn: endSession });
  const may = useMay();
  const sections = SECTIONS.filter(({ needs }) => may[needs]);
  useGlobalKeys(sections, () => setHelping(true));

  return (
    <>
      <a className="skip button" href="#page">
        Skip to the page
      </a>
      <header className="top">
        <Link to="/" className="brand">
          <span className="logo" />
          Waggle
        </Link>
        <span className="who" title={`Signed in with the role ${viewer.role}`}>
          {tenantOf(viewer) ?? 'operator'}
        </span>
        <nav aria-label="Sections">
          {sections.map(({ path, label }) => (
            <NavLink
              key={path}
              to={path}
              className={path === '/runs' && pathname.startsWith('/jobs/') ? 'active' : undefined}
            >
              {label}
            </NavLink>
          ))}
        </nav>
        {may.read && pathname !== SEARCH_PATH && <SearchBox key={pathname} />}
        <div className="tools">
          <Person />
          <IconButton icon={Keyboard} label="Keyboard shortcuts" onClick={() => setHelping(true)} wideOnly />
          <ThemeButton />
          <IconButton icon={LogOut} label="Sign out" onClick={() => signOut.mutate()} />
        </div>
      </header>
      <main id="page" tabIndex={-1}>
        <Failure error={signOut.error ?? (key === firstPage ? linkError : null)} />
        <Outlet />
      </main>
      {helping && <Shortcuts sections={sections} onClose={() => setHelping(false)} />}
      <ScrollRestoration />
    </>
  );
}
