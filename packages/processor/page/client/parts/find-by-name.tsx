import { go, here, type ViewProps } from "../location.tsx";

/** Narrows a view's rows as it is typed in. */
export const FindByName = ({ label, query }: ViewProps & { label: string }) => (
  <input
    type="search"
    aria-label={label}
    placeholder={label}
    value={query.get("find") ?? ""}
    onInput={(event) => go(here({ find: event.currentTarget.value || undefined }), { replace: true })}
  />
);
