import type { ComponentChildren } from "preact";

interface KeyProps {
  /** The name of one of the style sheet's colours. */
  tone: string;
  /** It stands for a line, not an area. */
  line?: boolean;
  children: ComponentChildren;
}

/** An entry in a chart's legend. */
export const Key = ({ tone, line, children }: KeyProps) => (
  <span class={line ? "key line" : "key"} style={{ "--tone": `var(--${tone})` }}>
    {children}
  </span>
);
