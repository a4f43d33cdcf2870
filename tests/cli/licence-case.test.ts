import { readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { expect, test } from '@jest/globals';
import { advisers } from '../../examples/business-licence/agreement.js';
import { floorPlan } from '../../examples/business-licence/floor-plan.js';
import { schemas } from '../../examples/business-licence/schemas.js';
import { password, useSystem } from '../support/system.js';
import { failure, jsonLines, Shell } from './shell.js';

const system = useSystem();
const file = resolve('examples/business-licence/quayside.yaml');
const application = { caseNumber: 'BL-17', business: 'Café Sol', seats: 40, staff: 6, hasColdStore: true };
const inCase = '--correlation-id BL-17';

test('the licence case is set up, moderated, traced and repaired from the command line', async () => {
  // Each applies its own part of one file.
  const admin = new Shell({});
  expect(await admin.pipe(password, `login admin --url ${system.url}`)).toMatchObject({ code: 0 });
  expect(await admin.run('apply', file)).toMatchObject({
    code: 7,
    stdout: expect.stringContaining('+ extension process on @demo-portal  (left for demo-portal)'),
  });
  const names = ['portal', 'municipality', ...advisers].map((agency) => `demo-${agency}`);
  const [portal, municipality, ...offices] = await Promise.all(
    (await admin.json('members invite', ...names)).map(async ({ invitation }) => {
      const shell = new Shell({});
      const outcome = await shell.pipe(
        `${invitation}\n${password}\n`,
        `login --invitation --url ${system.url}`,
      );
      expect(outcome).toMatchObject({ code: 0 });
      return shell;
    }),
  );
  portal.write('plan.svg', floorPlan);
  portal.write('application.json', JSON.stringify(application));
  const submit = `send demo-applications --type licence.application ${inCase} --attach plan.svg`;
  expect(await portal.run(`${submit} --file application.json`)).toMatchObject({ code: 3 });
  await portal.ok('apply', file);
  await municipality.ok('apply', file);
  expect(await admin.ok('diff --prune', file)).toBe('');

  // The municipality reads the application before it lets it in.
  expect(await portal.run(submit, JSON.stringify({ ...application, seats: 0 }))).toMatchObject(
    failure(5, 'Rejected by validation'),
  );
  const { id, status } = await portal.json(`${submit} --file application.json`);
  expect(status).toBe('held');
  expect(await municipality.json('held')).toMatchObject([{ id, sender: 'demo-portal' }]);
  expect(await admin.run('held show demo-applications', id)).toMatchObject({ code: 3, stdout: '' });
  expect(await municipality.ok('held show demo-applications', id)).toContain('Café Sol');
  expect(await municipality.ok('held approve demo-applications', id)).toBe('Approved 1 message.\n');
  await municipality.ok('tail demo-applications --consume --count 1 --save in');
  const [form, plan] = ['body', '0-plan.svg'].map((name) => join(municipality.home, 'in', id, name));
  expect(readFileSync(plan, 'utf8')).toBe(floorPlan);

  const requests = await Promise.all(
    advisers.map((adviser) =>
      municipality.json(
        `send demo-opinions-${adviser} --type licence.opinion-request ${inCase} --file`,
        form,
        '--attach',
        plan,
      ),
    ),
  );
  const giveOpinion = async (adviser: (typeof advisers)[number]) => {
    const office = offices[advisers.indexOf(adviser)];
    const request = await office.json(`tail demo-opinions-${adviser} --consume --count 1 --save in`);
    const opinion = {
      caseNumber: JSON.parse(request.body).caseNumber,
      favourable: true,
      finding: `${adviser} agrees`,
    };
    await office.ok(
      `send demo-opinions-${adviser} --type licence.opinion ${inCase}`,
      JSON.stringify(opinion),
    );
  };

  // One office gives its request up. The municipality finds out why the case is stuck, and has it delivered again.
  const health = advisers.indexOf('health');
  await offices[health].ok('dead-letters set-aside demo-opinions-health --reason', 'Our archive is full');
  await Promise.all(advisers.filter((adviser) => adviser !== 'health').map(giveOpinion));
  expect(await municipality.ok('cases demo-applications')).toMatch(/^BL-17 .* health \(demo-health\)$/m);
  expect(await municipality.ok('track', requests[health].id)).toMatch(
    /^demo-health +dead-lettered .*Our archive is full$/m,
  );
  expect(await municipality.json('dead-letters')).toMatchObject([
    { id: requests[health].id, member: 'demo-health' },
  ]);
  await municipality.ok(
    'dead-letters redrive demo-opinions-health --member demo-health',
    requests[health].id,
  );
  await giveOpinion('health');

  const dossier = JSON.parse((await municipality.json('tail demo-dossiers --consume --count 1')).body);
  const findings = dossier.parts.map(({ body }) => JSON.parse(body).finding);
  expect(findings.toSorted()).toEqual(advisers.map((adviser) => `${adviser} agrees`).sort());
  const decision = JSON.stringify({ caseNumber: 'BL-17', granted: true, findings });
  await municipality.ok(`send @demo-portal --type licence.decision ${inCase}`, decision);
  expect(jsonLines(await portal.ok('tail --consume --wait 1s --json')).at(-1)).toMatchObject({
    body: decision,
  });

  // The record.
  expect(await municipality.json('cases demo-applications')).toEqual([]);
  expect(await portal.ok('track', id)).toMatch(/ sent .* held .* approved .* published .* acknowledged /s);
  expect((await portal.json(`track ${inCase}`)).map(({ status }) => status)).toEqual([
    'published',
    'published',
    'rejected',
  ]);
  expect(await municipality.ok('audit search demo-applications --status rejected')).toContain('/seats');
  await municipality.ok('audit export demo-applications --output trail.jsonl');
  const key = (await municipality.ok('audit keys')).trim();
  expect(await municipality.ok('audit verify trail.jsonl --key', key)).toContain('Intact');
  expect(await admin.ok('audit actions --channel demo-opinions-health')).toMatch(
    /demo-municipality .* redrive/,
  );
}, 300_000);

test("the file's schemas are those of the example's code", () => {
  for (const [name, schema] of Object.entries(schemas)) {
    const written = readFileSync(
      `examples/business-licence/schemas/${name.replace('demo-', '')}.json`,
      'utf8',
    );
    expect(JSON.parse(written)).toEqual(JSON.parse(schema));
  }
});
