export const THEMES = ['system', 'light', 'dark'] as const;
type Theme = (typeof THEMES)[number];

const ITEM = 'waggle-theme';

export function savedTheme(): Theme {
  return THEMES.find((theme) => theme === localStorage.getItem(ITEM)) ?? 'system';
}

export function applyTheme(theme: Theme): void {
  localStorage.setItem(ITEM, theme);
  document.documentElement.dataset.theme = theme;
}
