import { baseOf, hasRelation, resolve, textAt, withRoot } from './elements.js';
import type { FeedDocument, Headline } from './jobs.js';

const linkPaths = [
  `atom:link[not(@rel) or ${hasRelation('alternate')}]/@href`,
  'link',
  'rss:link',
  'guid[not(@isPermaLink="false")]',
];

export default function prepare(): (entry: FeedDocument) => Headline {
  return (document) =>
    withRoot(document, (entry) => {
      const href = textAt(entry, ...linkPaths);
      const link = href && resolve(href, baseOf(entry, undefined));
      return {
        title: textAt(entry, 'atom:title', 'title', 'rss:title'),
        // A reader would run a javascript: link, and take a relative one for the gateway's.
        link: link && /^https?:\/\//.test(link) ? link : undefined,
        summary: textAt(entry, 'atom:summary', 'description', 'rss:description'),
      };
    });
}
