export default () => (input) => {
  while (input === 'hang');
  return input.toUpperCase();
};
