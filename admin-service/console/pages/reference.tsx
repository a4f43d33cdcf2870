import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { useSearchBox } from '../forms/search-box.js';
import { Hint } from '../forms/inputs.js';
import { entrySchema, type Schema, withoutNull } from '../forms/schema.js';
import { useLoad } from '../state/loading.js';
import { Card, Page } from '../ui/page.js';
import { Empty, Loaded } from '../ui/states.js';
import { sentence } from '../ui/wording.js';

interface Payload {
  description?: string;
  content?: Record<string, { schema?: Schema }>;
}

interface Operation {
  operationId: string;
  summary: string;
  description?: string;
  parameters: { name: string; in: string; required?: boolean; description?: string; schema: Schema }[];
  requestBody?: Payload;
  responses: Record<string, Payload>;
}

type Listed = Operation & { method: string; path: string };

export function ReferencePage(): VNode {
  const document = useLoad<{ paths: Record<string, Record<string, Operation>> }>('/openapi.json');
  const [searchBox, search] = useSearchBox('Search operations');
  const hint = (
    <>
      Send <code>Authorization: Bearer TOKEN</code>. Errors are problem documents with a stable{' '}
      <code>code</code>.
    </>
  );
  return (
    <Page
      title="API reference"
      hint={hint}
      actions={
        <>
          {searchBox}
          <a class="button" href="./openapi.json" download>
            OpenAPI document
          </a>
        </>
      }
    >
      <Loaded from={document}>
        {({ paths }) => {
          const operations = Object.entries(paths)
            .flatMap(([path, methods]) =>
              Object.entries(methods).map(([method, operation]) => ({ ...operation, method, path })),
            )
            .filter(({ path, summary, operationId }) =>
              `${path} ${summary} ${operationId}`.toLowerCase().includes(search.toLowerCase()),
            );
          if (operations.length === 0) return <Empty title="No operation matches" />;
          return [...new Set(operations.map(groupOf))].map((group) => (
            <Card key={group} title={sentence(group)}>
              <div>
                {operations
                  .filter((one) => groupOf(one) === group)
                  .map((one) => (
                    <Entry key={one.operationId} operation={one} />
                  ))}
              </div>
            </Card>
          ));
        }}
      </Loaded>
    </Page>
  );
}

function groupOf({ path }: Listed): string {
  return /^\/v1\/([^/]+)/.exec(path)?.[1]?.replaceAll('-', ' ') ?? 'gateway';
}

function Entry({ operation }: { operation: Listed }): VNode {
  const { method, path, summary, operationId, description, parameters, requestBody, responses } = operation;
  const [isOpen, setOpen] = useState(false);
  const parametersIn = (place: string): Schema => {
    const given = parameters.filter((parameter) => parameter.in === place);
    return {
      properties: Object.fromEntries(
        given.map((one) => [one.name, { description: one.description, ...one.schema }]),
      ),
      required: given.filter(({ required }) => required).map(({ name }) => name),
    };
  };
  return (
    <details class="operation" onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        <span class="method">{method.toUpperCase()}</span> <code>{path}</code> <small>{summary}</small>
      </summary>
      {isOpen && (
        <div class="stack">
          <p>
            <code>{operationId}</code> {description}
          </p>
          {['query', 'header']
            .filter((place) => parameters.some((one) => one.in === place))
            .map((place) => (
              <div>
                <h3>{sentence(place)}</h3>
                <Shape schema={parametersIn(place)} />
              </div>
            ))}
          {requestBody && <Content title="Body" payload={requestBody} />}
          {Object.entries(responses).map(
            ([status, payload]) => status !== 'default' && <Content title={status} payload={payload} />,
          )}
        </div>
      )}
    </details>
  );
}

function Content({
  title,
  payload: { description, content = {} },
}: {
  title: string;
  payload: Payload;
}): VNode {
  return (
    <div>
      <h3>
        {title} {description} <small>{Object.keys(content).join(', ')}</small>
      </h3>
      <Shape schema={Object.values(content).find(({ schema }) => schema?.properties)?.schema ?? {}} />
    </div>
  );
}

function Shape({ schema }: { schema: Schema }): VNode | null {
  const inner = schema.items ?? entrySchema(schema);
  if (inner) return <Shape schema={inner} />;
  if (!schema.properties) return null;
  return (
    <ul class="shape">
      {Object.entries(schema.properties).map(([name, given]) => {
        const property = withoutNull(given);
        return (
          <li>
            <code>
              {name}
              {schema.required?.includes(name) ? '' : '?'}
            </code>{' '}
            <span class="muted">{typeOf(given)}</span>
            {property.description && <Hint text={property.description} />}
            <Shape schema={property} />
          </li>
        );
      })}
    </ul>
  );
}

function typeOf({ anyOf, enum: values, type = 'any', items }: Schema): string {
  if (items) return `list of ${typeOf(items)}`;
  return (anyOf?.map(typeOf) ?? values?.map((value) => JSON.stringify(value)) ?? [type].flat()).join(' | ');
}
