export type Child = Node | string | number | false | null | undefined | Child[]

type Attributes = Record<string, string | number | boolean | undefined | ((event: Event) => void)>

const nodesOf = (child: Child): (Node | string)[] => {
  if (Array.isArray(child)) return child.flatMap(nodesOf)
  if (child === false || child === null || child === undefined) return []
  return [typeof child === 'number' ? `${child}` : child]
}

/** Strings become text nodes, never markup. A function under `onclick` or the like becomes a listener. */
export function h<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Attributes = {},
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const element = document.createElement(tag)
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === 'function') element.addEventListener(name.slice(2), value)
    else if (value !== undefined && value !== false) element.setAttribute(name, value === true ? '' : `${value}`)
  }
  return fill(element, children)
}

export function fill<Parent extends Element>(parent: Parent, ...children: Child[]): Parent {
  parent.replaceChildren(...nodesOf(children))
  return parent
}

/** A value that `renderPage` was given under this name. */
export const readData = <Value>(name: string): Value =>
  JSON.parse(document.getElementById(`data-${name}`)?.textContent ?? 'null')
