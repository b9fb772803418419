import { h } from './dom.ts'

const systemIsDark = matchMedia('(prefers-color-scheme: dark)')
const listeners: (() => void)[] = []
const root = document.documentElement

function setTheme(isDark: boolean): void {
  root.dataset.theme = isDark ? 'dark' : 'light'
  for (const listener of listeners) listener()
}

setTheme(systemIsDark.matches)
systemIsDark.addEventListener('change', ({ matches }) => setTheme(matches))

export const onThemeChange = (listener: () => void): void => void listeners.push(listener)

/** A colour of page.css by its name, such as `bad`, for a canvas. */
export const colour = (name: string): string => getComputedStyle(root).getPropertyValue(`--${name}`).trim()

/** The page starts in the system's theme. */
export function themeButton(): HTMLButtonElement {
  const isDark = (): boolean => root.dataset.theme === 'dark'
  const label = (): string => (isDark() ? 'Light theme' : 'Dark theme')
  const button = h('button', { type: 'button', onclick: () => setTheme(!isDark()) }, label())
  onThemeChange(() => button.replaceChildren(label()))
  return button
}
