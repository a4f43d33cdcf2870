/* The life events, by the agency that alone may announce them. Each is a channel of its own. */

const eventsBy = {
  'population-register': `
    change-of-address change-of-postal-address change-of-name change-of-contact-details change-of-gender
    temporary-absence emigration immigration return-from-abroad identity-number-issued
    identity-corrected address-protected household-formed household-dissolved reported-missing
    found-again naturalisation loss-of-citizenship residence-permit-granted residence-permit-ended`,
  'civil-registrar': `
    first-notice-of-death death-registered death-notice-withdrawn presumed-death burial-permitted
    birth stillbirth parenthood-acknowledged adoption coming-of-age
    marriage civil-partnership separation divorce annulment
    widowhood custody-changed guardian-appointed guardianship-ended estate-opened`,
  'labour-office': `
    first-job job-started job-ended unemployment-registered self-employment-started
    self-employment-ended parental-leave-started parental-leave-ended retirement return-to-work
    apprenticeship-started apprenticeship-finished studies-started studies-finished school-started
    school-left work-permit-granted work-permit-ended military-service-started military-service-ended`,
  'welfare-office': `
    benefit-granted benefit-changed benefit-ended pension-granted pension-suspended
    disability-recognised disability-reassessed long-term-illness recovery carer-appointed
    care-home-entered care-home-left foster-care-started foster-care-ended childcare-started
    homelessness housing-allocated imprisonment release-from-prison insolvency`,
};

export type Publisher = keyof typeof eventsBy;
export const publishers = Object.keys(eventsBy) as Publisher[];

/** The prefix keeps the example apart from the gateway's other members and channels. */
export function nameOf(roleOrEvent: string): string {
  return `lens-${roleOrEvent}`;
}

export const topics = publishers.flatMap((publisher) =>
  eventsBy[publisher]
    .trim()
    .split(/\s+/)
    .map((event) => ({ name: nameOf(event), publisher })),
);

export const changeOfAddress = nameOf('change-of-address');
export const firstNoticeOfDeath = nameOf('first-notice-of-death');
