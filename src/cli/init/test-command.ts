/** The text of a file at the project's root, or null. */
type ReadFile = (name: string) => string | null;

export function isTestScript(script: unknown): boolean {
  return typeof script === 'string' && !script.includes('no test specified');
}

function hasNodeTests(manifest: string | null): boolean {
  try {
    const script: unknown = JSON.parse(manifest?.replace(/^\uFEFF/, '') ?? '{}').scripts?.test;
    return isTestScript(script);
  } catch {
    return false;
  }
}

/** Each command installs what it needs, because a gate starts from a clean checkout. */
export function guessTestCommand(read: ReadFile): string | null {
  const has = (...names: string[]): boolean => names.some((name) => read(name) !== null);
  const node = hasNodeTests(read('package.json'));
  const guesses: [boolean, string][] = [
    [node && has('pnpm-lock.yaml'), 'pnpm install --frozen-lockfile && pnpm test'],
    [node && has('yarn.lock') && has('.yarnrc.yml'), 'yarn install --immutable && yarn test'],
    [node && has('yarn.lock'), 'yarn install --frozen-lockfile && yarn test'],
    [node && has('bun.lock', 'bun.lockb'), 'bun install --frozen-lockfile && bun run test'],
    [node && has('package-lock.json', 'npm-shrinkwrap.json'), 'npm ci && npm test'],
    [node, 'npm install && npm test'],
    [has('Cargo.toml'), 'cargo test'],
    [has('go.mod'), 'go test ./...'],
    [has('uv.lock'), 'uv run pytest'],
    [has('poetry.lock'), 'poetry install && poetry run pytest'],
    [has('tox.ini'), 'tox'],
    [has('pyproject.toml', 'pytest.ini', 'setup.py', 'conftest.py'), 'python3 -m pytest'],
    [has('gradlew'), './gradlew test'],
    [has('pom.xml'), has('mvnw') ? './mvnw --batch-mode verify' : 'mvn --batch-mode verify'],
    [has('mix.exs'), 'mix deps.get && mix test'],
    [has('Gemfile') && has('.rspec'), 'bundle install && bundle exec rspec'],
    [/^test *:(?!=)/m.test(read('Makefile') ?? ''), 'make test'],
    [/^check *:(?!=)/m.test(read('Makefile') ?? ''), 'make check'],
  ];
  return guesses.find(([fits]) => fits)?.[1] ?? null;
}
