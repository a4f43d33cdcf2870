import { render } from 'preact';
import 'uplot/dist/uPlot.min.css';
import { Application } from './application.js';
import './styles/base.css';
import './styles/layout.css';
import './styles/controls.css';
import './styles/content.css';
import './styles/pages.css';

render(<Application />, document.body);
