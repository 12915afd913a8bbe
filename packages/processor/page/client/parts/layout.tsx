import type { ComponentChildren } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { cssPercent, shorten } from "../format.ts";
import { here, Link } from "../location.tsx";

interface Parent {
  children?: ComponentChildren;
}

/** It takes the focus, as the top of a newly loaded page would. */
export function Title({ text, above, children }: Parent & { text: string; above?: ComponentChildren }) {
  const heading = useRef<HTMLHeadingElement>(null);
  useEffect(() => heading.current?.focus({ preventScroll: true }), []);
  useEffect(() => {
    document.title = `${text} · Runledger`;
  }, [text]);
  return (
    <div class="title">
      <div>
        {above && <nav aria-label="Breadcrumb">{above}</nav>}
        <h1 ref={heading} tabIndex={-1}>
          {text}
        </h1>
      </div>
      {children}
    </div>
  );
}

interface CardProps extends Parent {
  title: string;
  note?: ComponentChildren;
  actions?: ComponentChildren;
  id?: string;
}

export const Card = ({ title, note, actions, id, children }: CardProps) => (
  <section class="card" id={id} tabIndex={id ? -1 : undefined} aria-label={title}>
    <header>
      <div>
        <h2>{title}</h2>
        {note && <p>{note}</p>}
      </div>
      {actions && <div class="actions">{actions}</div>}
    </header>
    {children}
  </section>
);

export const Tiles = ({ children }: Parent) => <dl class="tiles">{children}</dl>;

export const Tile = ({ label, value, children }: Parent & { label: string; value: ComponentChildren }) => (
  <div>
    <dt>{label}</dt>
    <dd class="value">{value}</dd>
    {children && <dd>{children}</dd>}
  </div>
);

/** A share above zero is never too thin to see. */
export const Bar = ({ share, tone = "" }: { share: number; tone?: string }) => (
  <span class="bar">{share > 0 && <i class={tone} style={{ width: cssPercent(Math.min(1, share)) }} />}</span>
);

export const Badge = ({ tone = "", children }: Parent & { tone?: string | undefined }) => (
  <span class={`badge ${tone}`}>{children}</span>
);

/** A user's text, of any length. It wraps and is never cut, since names often differ only at their ends. */
export const Name = ({ text }: { text: string }) => <span class="name">{text}</span>;

/** The processor's sentences put names between backticks. */
export const Sentence = ({ text }: { text: string }) => (
  <>
    {text.split(/`([^`]*)`/).map((part, at) => (at % 2 ? <code title={part}>{shorten(part)}</code> : part))}
  </>
);

interface ChoiceProps {
  label: string;
  name: string;
  /** The title of each value. The first is the default. */
  options: Record<string, string>;
}

/** Links that set one parameter. What they list starts again at its first page. */
export function Choice({ label, name, options }: ChoiceProps) {
  const values = Object.keys(options);
  const chosen = values.find((value) => value === here({})[name]) ?? values[0];
  return (
    <nav class="choice" aria-label={label}>
      <span>{label}</span>
      {values.map((value) => (
        <Link to={here({ [name]: value || undefined, page: undefined })} current={value === chosen}>
          {options[value]}
        </Link>
      ))}
    </nav>
  );
}
