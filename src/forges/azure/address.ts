import { UsageError } from '../../domain/errors.ts';
import type { AccessSettings } from '../../domain/settings.ts';
import { forgeAddress, withoutFinalSlash } from '../shared/address.ts';

export interface AzureAddress {
  /** The organisation, or a server's collection. */
  readonly collectionUrl: string;
  /** The hosted service keeps identities on a host of their own. */
  readonly identitiesUrl: string;
  readonly project: string;
  readonly repository: string;
  /** Another repository of the collection, reached the way that this one is. */
  siblingUrl(project: string, repository: string): string;
}

const OLD_HOST = '.visualstudio.com';

export function locate({ repo, apiUrl }: Pick<AccessSettings, 'repo' | 'apiUrl'>): AzureAddress {
  const { webOrigin, hostname, segments } = forgeAddress(repo);
  const hostedSsh = segments[0] === 'v3' && segments.length === 4 && !segments.includes('_git');
  const names = hostedSsh ? segments.slice(1) : segments.filter((_, at) => at !== segments.length - 2);
  const repository = names.pop();
  // Only the old host names hold the organisation; anywhere else it is the start of the path.
  const inHost = !hostedSsh && hostname.endsWith(OLD_HOST);
  const least = inHost && names[0]?.toLowerCase() !== 'defaultcollection' ? 0 : 1;
  if (repository === undefined || names.length < least || !(hostedSsh || segments.at(-2) === '_git')) {
    throw new UsageError(
      'The repository address does not name an Azure DevOps repository.',
      'Give its clone URL, such as https://dev.azure.com/organisation/project/_git/repository.',
    );
  }
  // A repository that is named after its project may leave the project out.
  const project = names.length > least ? names.pop() : undefined;
  const root = hostedSsh ? 'https://dev.azure.com' : webOrigin;
  const collectionUrl = withoutFinalSlash(apiUrl ?? [root, ...names.map(encodeURIComponent)].join('/'));
  const ownParts = (hostedSsh ? 1 : 2) + (project === undefined ? 0 : 1);
  const start = withoutFinalSlash(repo.trim()).split('/').slice(0, -ownParts);
  return {
    collectionUrl,
    identitiesUrl: identitiesUrlOf(collectionUrl),
    project: project ?? repository,
    repository,
    siblingUrl: (otherProject, name) =>
      [...start, ...[otherProject, ...(hostedSsh ? [] : ['_git']), name].map(encodeURIComponent)].join('/'),
  };
}

function identitiesUrlOf(collectionUrl: string): string {
  const { hostname, pathname } = new URL(collectionUrl);
  if (hostname === 'dev.azure.com') return `https://vssps.dev.azure.com${pathname}`;
  if (hostname.endsWith(OLD_HOST))
    return `https://vssps.dev.azure.com/${hostname.slice(0, -OLD_HOST.length)}`;
  return collectionUrl;
}
