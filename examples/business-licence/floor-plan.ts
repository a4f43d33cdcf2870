export const floorPlan = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 420 260" font-family="sans-serif">
  <title>Café Sol, ground floor</title>
  <g fill="none" stroke="black" stroke-width="3">
    <rect id="dining-room" x="10" y="10" width="260" height="240"/>
    <rect id="kitchen" x="270" y="10" width="140" height="160"/>
    <rect id="toilets" x="270" y="170" width="140" height="80"/>
  </g>
  <g stroke="green" stroke-width="8">
    <line class="exit" x1="110" y1="250" x2="170" y2="250"/>
    <line class="exit" x1="410" y1="60" x2="410" y2="110"/>
  </g>
  <g text-anchor="middle">
    <text x="140" y="135">Dining room</text>
    <text x="340" y="95">Kitchen</text>
    <text x="340" y="215">Toilets</text>
  </g>
</svg>
`;
