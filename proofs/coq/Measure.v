(** * Almost all weights, by Lebesgue measure

    This is the only file that uses axioms: those of classical logic, on which MathComp builds the
    real numbers' integral. No other file depends on it. *)

From mathcomp Require Import all_ssreflect ssralg ssrnum ssrint interval poly polydiv.
From mathcomp.classical Require Import boolp classical_sets functions.
From mathcomp Require Import reals ereal measure lebesgue_measure numfun lebesgue_integral.
From Expressive Require Import Definitions Statements Basics Claims.

Set Implicit Arguments.
Unset Strict Implicit.
Import Order.TTheory GRing.Theory Num.Theory.

(** ** What is stated *)

(** One weight: the address of its matrix, its row and its column. *)
Definition coordinate := (address * nat * nat)%type.

Fixpoint read_by (M outs : nat) (t : tree) : seq coordinate :=
  match t with
  | Patch _ => [seq ([::], c, a) | c <- iota 0 outs, a <- iota 0 M]
  | Node r n child =>
      [seq ([::], c, a) | c <- iota 0 outs, a <- iota 0 r] ++
      [seq (k :: v.1.1, v.1.2, v.2) | k <- iota 0 n, v <- read_by M r (child k)]
  end.

(** The network's weights, each listed once. *)
Definition parameters (net : network) : seq coordinate :=
  undup [seq (tied (shared net) id v.1.1, v.1.2, v.2) | v <- read_by (templates net) 1 (layout net)].

Local Open Scope classical_set_scope.
Local Open Scope ring_scope.

Section Measure.
Variable R : realType.
Implicit Types (w : weights R) (q : polynomial R) (vs : seq coordinate).

Definition with_weight w (v : coordinate) (z : R) : weights R :=
  fun p c a => if (p, c, a) == v then z else w p c a.

(** The volume of a set: the integral of its indicator over the weights [vs], one after the other.
    For a closed set, such as the zeros of a polynomial, that is its Lebesgue measure. *)
Fixpoint volume vs (S : weights R -> bool) w : \bar R :=
  if vs is v :: rest then (\int[lebesgue_measure]_z volume rest S (with_weight w v z))%E else (S w)%:R%:E.

(** [P] fails only on the zeros of a polynomial, which have volume 0 among the network's weights. *)
Definition almost_everywhere (net : network) (P : weights R -> Prop) : Prop :=
  exists q, (forall w, value_at w q != 0 -> P w) /\
            forall w, volume (parameters net) (fun w' => value_at w' q == 0) w = 0%E.

(** The whole space has a positive volume, so not every set has volume 0. *)
Lemma whole_volume vs w : (1 <= volume vs (fun _ => true) w)%E.
Proof.
suff [v one H] : exists2 v : \bar R, (1 <= v)%E & forall w, volume vs (fun _ => true) w = v by rewrite H.
elim: vs => [|u vs [v one H]]; first by exists 1%E.
exists (v * +oo)%E => [|w' /=]; first by rewrite gt0_muley ?leey // (lt_le_trans _ one).
under eq_integral do rewrite H.
rewrite integral_cst //= (_ : setT = [set` `]-oo, +oo[%R]); last exact/seteqP.
(* MathComp Analysis 1.9 is done after the first rewrite, and so never looks for [hlength_itv]. *)
by rewrite lebesgue_measure_itv //; rewrite hlength_itv.
Qed.

(** ** The zeros of a polynomial *)

Lemma finite_null (s : seq R) : measurable [set z | z \in s] /\ lebesgue_measure [set z | z \in s] = 0%E.
Proof.
elim: s => [|y s [is_measurable null]]; first by rewrite (_ : [set z | _] = set0) ?measure0 //; apply/seteqP;
  split.
have -> : [set z | z \in y :: s] = [set y] `|` [set z | z \in s] by apply/seteqP; split=> z /predU1P.
split; first by apply: measurableU.
by apply: null_set_setU => //; apply: lebesgue_measure_set1.
Qed.

Lemma finite_measurable (s : seq R) : measurable [set z | z \in s].
Proof. by have [] := finite_null s. Qed.

Lemma finite_support_measurable (f : R -> \bar R) (s : seq R) : (forall z, z \notin s -> f z = 0%E) ->
  measurable_fun setT f.
Proof.
move=> zero _ Y _; rewrite setTI; have [Y0|Y0] := pselect (Y 0%E).
  rewrite (_ : _ @^-1` _ = ~` [set z | z \in [seq z <- s | `[< ~ Y (f z) >]]]); first by apply: measurableC;
    apply: finite_measurable.
  apply/seteqP; split=> z /=; rewrite mem_filter; first by move=> ? /andP[/asboolP].
  by apply: contra_notP => out; rewrite asboolT //=; apply/negPn/negP => /zero E; rewrite E in out.
rewrite (_ : _ @^-1` _ = [set z | z \in [seq z <- s | `[< Y (f z) >]]]); first exact: finite_measurable.
apply/seteqP; split=> z /=; rewrite mem_filter; last by case/andP=> /asboolP.
by move=> inside; rewrite asboolT //=; apply/negPn/negP => /zero E; rewrite E in inside.
Qed.

Lemma finite_support (f : R -> \bar R) (s : seq R) : (forall z, z \notin s -> f z = 0%E) ->
  (\int[lebesgue_measure]_z f z = 0)%E.
Proof.
move=> zero; rewrite (ae_eq_integral (cst 0%E)) ?integral0 //; try exact: (@finite_support_measurable _ s).
have [? ?] := finite_null s; exists [set z | z \in s]; split=> // z /= nonzero.
by apply/negPn/negP => /zero E; apply: nonzero.
Qed.

Lemma finitely_many_roots (p : {poly R}) : p != 0 -> exists s : seq R, forall z, root p z -> z \in s.
Proof.
move=> nonzero; apply: contrapT => infinite.
suff /(_ (size p))[s [length once roots]] : forall n, exists s, [/\ size s = n, uniq s & all (root p) s].
  by have := max_poly_roots nonzero roots once; rewrite length ltnn.
elim=> [|n [s [<- once roots]]]; first by exists [::].
have /existsNP[z /not_implyP[is_root /negP new]] := (forallNP _).2 infinite s.
by exists (z :: s); rewrite /= new is_root.
Qed.

Lemma in_one_weight q w v : exists p : {poly R}, forall z, value_at (with_weight w v z) q = p.[z].
Proof.
elim: q => [u|p c a|q1 [p1 E1] q2 [p2 E2]|q1 [p1 E1] q2 [p2 E2]] /=.
- by exists u%:P => z; rewrite hornerC.
- by exists (if (p, c, a) == v then 'X else (w p c a)%:P) => z; rewrite /with_weight; case: ifP;
  rewrite hornerE.
- by exists (p1 + p2) => z; rewrite hornerD E1 E2.
- by exists (p1 * p2) => z; rewrite hornerM E1 E2.
Qed.

(** The weights [w] on [vs], and [rest] elsewhere. *)
Definition patched vs w (rest : weights R) : weights R :=
  fun p c a => if (p, c, a) \in vs then w p c a else rest p c a.

(** For all but finitely many values of the first weight, the polynomial is not zero in the others. *)
Theorem zeros_are_null vs q w w0 : value_at (patched vs w0 w) q != 0 ->
  volume vs (fun w' => value_at w' q == 0) w = 0%E.
Proof.
elim: vs w w0 => [|v vs IH] w w0 /=; first by move/negbTE->.
set w1 := patched _ _ _ => nonzero; have [p E] := in_one_weight q w1 v.
have [|s roots] := @finitely_many_roots p.
  apply: contraNneq nonzero => zero;
    rewrite (_ : w1 = with_weight w1 v (w1 v.1.1 v.1.2 v.2)) ?E ?zero ?horner0 //.
  by do 3!apply/funext => ?; rewrite /with_weight; case: eqP => // <-.
apply: (@finite_support _ s) => z /(contra (roots z)); rewrite /root -E => not_root.
apply: (IH _ (with_weight w1 v z)); rewrite (_ : patched _ _ _ = with_weight w1 v z) //.
by do 3!apply/funext => ?; rewrite /w1 /patched /with_weight inE; case: eqP; case: (_ \in vs).
Qed.

(** ** A network reads only its parameters *)

Lemma conv_reads net F t outs w w' x c : wide 1 t -> (c < outs)%N ->
  (forall p c a, (p, c, a) \in read_by (templates net) outs t -> w p c a = w' p c a) ->
  conv net F t w x c = conv net F t w' x c.
Proof.
have listed m n c' (a : 'I_n) : (c' < m)%N ->
  ([::] : address, c', val a) \in [seq ([::], c, a) | c <- iota 0 m, a <- iota 0 n].
  by move=> lt; apply: (allpairs_f (fun c a => ([::] : address, c, a))); rewrite mem_iota /=.
elim: t outs w w' c => [i|r n child IH] outs w w' c filled lt same; apply: eq_bigr => a _;
  first by rewrite same ?listed.
case/wideP: filled => _ n0 filled; rewrite same ?mem_cat ?listed //; congr (_ * _); apply: eq_pool => // k kn.
congr activate; apply: (IH k r); auto => p c' a' is_in; apply: same; rewrite mem_cat; apply/orP; right.
by apply/allpairsPdep; exists k, (p, c', a'); rewrite mem_iota.
Qed.

Lemma score_reads net F w w0 : wide 1 (layout net) ->
  score net F (patched (parameters net) w w0) = score net F w.
Proof.
move=> filled; apply/funext => x; apply: (@conv_reads _ _ _ 1) => // p c a is_in.
by rewrite /tied /patched mem_undup ifT //; apply/mapP; exists (p, c, a).
Qed.

Lemma fix_the_rest vs q w0 : exists q', forall w, value_at w q' = value_at (patched vs w w0) q.
Proof.
elim: q => [u|p c a|q1 [p1 E1] q2 [p2 E2]|q1 [p1 E1] q2 [p2 E2]] /=.
- by exists (Constant u).
- by exists (if (p, c, a) \in vs then Weight R p c a else Constant (w0 p c a)) => w; rewrite /patched;
  case: ifP.
- by exists (Plus p1 p2) => w; rewrite /= E1 E2.
- by exists (Times p1 p2) => w; rewrite /= E1 E2.
Qed.

(** What holds of the grid tensor for "almost all" weights fails on a set of measure zero. *)
Theorem almost_all_everywhere net F (P : tensor R -> Prop) : wide 1 (layout net) ->
  almost_all (fun w => P (score net F w)) -> almost_everywhere net (fun w => P (score net F w)).
Proof.
move=> filled [q [[w0 nonzero] H]]; have [q' E] := fix_the_rest (parameters net) q w0.
exists q'; split=> w; first by rewrite E => /H; rewrite score_reads.
apply: (@zeros_are_null _ _ _ w0); rewrite E (_ : patched _ _ _ = w0) //.
by do 3!apply/funext => ?; rewrite /patched; case: (_ \in _).
Qed.

(** Claim 4 in the paper's own terms. *)
Theorem product_depth_complete_by_measure M L r share (F : features R) :
  let net := deep M Linear Product share L r in
  (1 <= M)%N -> (1 <= L)%N -> (forall l, l < L -> 1 <= r l)%N -> invertible M F ->
  almost_everywhere net (fun w =>
    forall Z, (Z < minn (r 0) M ^ (2 ^ L.-1))%N ->
      out_of_reach (shallow M Linear Product false (2 ^ L) Z) (score net F w)).
Proof.
move=> net M0 L0 r0 regular_F.
apply: (@almost_all_everywhere net F (fun A => forall Z, _ -> out_of_reach (shallow _ _ _ _ _ Z) A));
  last exact: product_depth_complete.
by apply: Regular.regular_wide => l /r0.
Qed.

End Measure.
