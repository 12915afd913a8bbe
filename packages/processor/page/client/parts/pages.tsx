import { formatCount } from "../format.ts";
import { here, Link } from "../location.tsx";

/** Under a long list. `of` names what is listed, and is the id of its section. */
export function Pages({ page, pages, of }: { page: number; pages: number; of: string }) {
  const link = (title: string, to: number) =>
    to === page || to < 1 || to > pages ? (
      <span>{title}</span>
    ) : (
      <Link to={here({ page: String(to) })} reveal={of}>
        {title}
      </Link>
    );
  return (
    <nav class="foot pages" aria-label={`Pages of ${of}`}>
      {[link("First", 1), link("Previous", page - 1)]}
      <b>
        Page {formatCount(page)} of {formatCount(pages)}
      </b>
      {[link("Next", page + 1), link("Last", pages)]}
    </nav>
  );
}
