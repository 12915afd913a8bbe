import { go } from "../location.tsx";

/** It looks through every run, whatever the filters. */
export function FindRun({ text }: { text: string }) {
  function find(event: SubmitEvent) {
    event.preventDefault();
    const id = String(new FormData(event.currentTarget as HTMLFormElement).get("id")).trim();
    go({ view: "runs", id: id || undefined });
  }
  return (
    <form class="find" onSubmit={find}>
      <input
        type="search"
        name="id"
        aria-label="Find a run"
        placeholder="Find a run by run, trace or job id"
        key={text}
        defaultValue={text}
      />
    </form>
  );
}
